#pragma once

#include "core/dtype/dtype.h"

namespace tensorloupe {

// The dtype for a value of c10::ScalarType, or of ExecuTorch's copy of it. Null if it is not known.
// A quantized or a raw-bits type gives the integer that holds it.
const Dtype* dtype_of_scalar_type(std::int64_t code);

}  // namespace tensorloupe
