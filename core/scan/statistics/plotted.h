#pragma once

#include "core/scan/engine/block_reader.h"

// What a picture shows of an element.
namespace tensorloupe {

// A complex value counts by its magnitude.
template <class T>
double plotted(T value) {
  if constexpr (std::is_same_v<T, Complex>) {
    return has_nan(value) ? std::nan("") : std::abs(value);
  } else {
    return static_cast<double>(value);
  }
}

template <class T>
Wide real_part(T value) {
  if constexpr (std::is_same_v<T, Complex>) {
    return value.real();
  } else {
    return value;
  }
}

// Rounded once, so that it is 0 only for equal values, even for integers beyond 2^53.
template <class Left, class Right>
Complex difference(Left left, Right right) {
  const Complex rough = Complex(left) - Complex(right);
  if constexpr (std::integral<Left> && std::integral<Right>) {
    const Int128 exact = Int128{left} - right;
    return std::abs(rough.real()) < 0x1p62 ? static_cast<double>(static_cast<std::int64_t>(exact))
                                           : static_cast<double>(exact);
  } else if constexpr (std::integral<Left> || std::integral<Right>) {
    if (std::max<double>(std::abs(std::real(left)), std::abs(std::real(right))) >= 0x1p53)
      return {static_cast<double>(real_part(left) - real_part(right)), rough.imag()};
  }
  return rough;
}

// Values that are equal, or both NaN, differ by 0.
template <class Left, class Right>
double error_of(Left left, Right right) {
  if (has_nan(left) && has_nan(right)) return 0;
  const Complex error = difference(left, right);
  if (Complex(left) == Complex(right) && !(std::abs(error.real()) > 0)) return 0;
  return std::is_same_v<Left, Complex> || std::is_same_v<Right, Complex> ? plotted(error) : error.real();
}

}  // namespace tensorloupe
