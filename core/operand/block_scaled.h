#pragma once

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// The values of a tensor in a block-scaled format, by that format's name. Absent for any other name.
std::optional<TensorView> block_scaled(std::string_view format, const TensorView& elements,
                                       const TensorView& scales);

}  // namespace tensorloupe
