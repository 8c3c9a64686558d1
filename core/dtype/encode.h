#pragma once

#include "core/dtype/dtype.h"

namespace tensorloupe {

enum class Fit : std::uint8_t { Exact, Rounded, Overflowed, Impossible };

// Stores `value` as one element of `dtype`, in the host's byte order. `dtype` is among `all_dtypes()`.
//
// As in NumPy, a float is rounded to the nearest, ties to even, and overflows to infinity; an integer is
// truncated; a bool says whether the value is not 0. Where NumPy would wrap around, drop an imaginary part or
// invent a value, the fit is impossible.
Fit encode(const Dtype& dtype, const Scalar& value, std::byte* element);

// The nearest dtype that holds every value of this one and is more widely known. Null if there is none.
const Dtype* wider_dtype(const Dtype& dtype);

}  // namespace tensorloupe
