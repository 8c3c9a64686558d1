#pragma once

#include <complex>
#include <cstdint>
#include <variant>

namespace tensorloupe {

using Complex = std::complex<double>;

// One element, exactly. Every dtype decodes to a single one of these alternatives.
using Scalar = std::variant<bool, std::int64_t, std::uint64_t, double, Complex>;

bool is_nan(const Scalar& value);

// The order of min, max and mode, for finite values of one dtype. Complex values go by magnitude.
bool is_less(const Scalar& left, const Scalar& right);

// In long double, so that it neither overflows nor rounds two magnitudes into one.
inline long double squared_magnitude(Complex value) {
  const long double real = value.real();
  const long double imaginary = value.imag();
  return (real * real) + (imaginary * imaginary);
}

// Exact for every alternative.
std::complex<long double> widest(const Scalar& value);

// The position on a histogram's axis: the value, or the magnitude of a complex one.
double to_double(const Scalar& value);

}  // namespace tensorloupe
