#pragma once

#include "core/adapters/own_types/terms.h"

namespace tensorloupe {

// Turns the stored numbers into (stored - zero point) * scale.
void dequantize(Tensor& tensor, const TensorDescription& description, Terms& terms);

}  // namespace tensorloupe
