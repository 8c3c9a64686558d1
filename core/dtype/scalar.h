#pragma once

#include <complex>
#include <cstdint>
#include <variant>

#include "core/dtype/wide.h"

namespace tensorloupe {

using Complex = std::complex<double>;

// One element, exactly. Every dtype decodes to a single one of these alternatives.
using Scalar = std::variant<bool, std::int64_t, std::uint64_t, double, Complex>;

bool is_nan(const Scalar& value);

// The order of min, max and mode, for finite values of one dtype. Complex values go by magnitude.
bool is_less(const Scalar& left, const Scalar& right);

inline Wide squared_magnitude(Complex value) {
  return ((Wide(value.real()) * value.real()) + (Wide(value.imag()) * value.imag())).rounded();
}

// The first rounds an integer beyond 2^53. The second truncates the real part, which is no NaN, and
// saturates.
Complex to_complex(const Scalar& value);
Int128 to_integer(const Scalar& value);

// The position on a histogram's axis: the value, or the magnitude of a complex one.
double to_double(const Scalar& value);

}  // namespace tensorloupe
