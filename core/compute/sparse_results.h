#pragma once

#include "core/compute/recipe.h"

namespace tensorloupe::compute {

// The result of an elementwise operation as a sparse tensor, which costs only what its inputs store. Absent
// unless they are large sparse tensors or constants, and the operation makes +0 of their zeros.
using ElementwiseOperation = std::function<TensorView(Inputs)>;
std::optional<TensorView> sparse_result(const Inputs& inputs, const ElementwiseOperation& operation);

}  // namespace tensorloupe::compute
