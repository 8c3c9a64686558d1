#pragma once

#include "core/dtype/scalar.h"

// What a picture shows of an element.
namespace tensorloupe {

// A complex value counts by its magnitude.
template <class T>
double plotted(T value) {
  if constexpr (std::is_same_v<T, Complex>) {
    return is_nan(value) ? std::nan("") : std::abs(value);
  } else {
    return static_cast<double>(value);
  }
}

// Values that are equal, or both NaN, differ by 0.
template <class Left, class Right>
double error_of(Left left, Right right) {
  if (std::isnan(plotted(left)) && std::isnan(plotted(right))) return 0;
  if constexpr (std::is_floating_point_v<Left> && std::is_floating_point_v<Right>) {
    return left == right ? 0 : double{left} - right;
  } else {
    using Wide = std::complex<long double>;
    if (Wide(left) == Wide(right)) return 0;
    const Complex error(Wide(left) - Wide(right));
    return std::is_same_v<Left, Complex> || std::is_same_v<Right, Complex> ? plotted(error) : error.real();
  }
}

}  // namespace tensorloupe
