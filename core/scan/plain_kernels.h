#pragma once

#include <algorithm>
#include <cmath>

#include "core/scan/kernels.h"

// The kernels as plain loops. They finish the tail that is too short for a vector, and are the tests'
// reference for the rest.
namespace tensorloupe::kernels::plain {

template <class T>
Bounds bounds(std::span<const T> values, Bounds result = {}) {
  for (const double value : values) {
    if (std::isnan(value)) {
      ++result.nan;
    } else if (std::isinf(value)) {
      ++(value > 0 ? result.posinf : result.neginf);
    } else {
      result.min = std::min(result.min, value);
      result.max = std::max(result.max, value);
      result.zeros += value == 0 ? 1 : 0;
    }
  }
  return result;
}

template <class T>
Sums sums_about(std::span<const T> values, double origin, Sums result = {}) {
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    result.linear += value - origin;
    result.squares += (value - origin) * (value - origin);
  }
  return result;
}

template <class T>
std::size_t find(std::span<const T> values, T wanted) {
  const auto matches = [&](T value) { return std::isnan(wanted) ? std::isnan(value) : value == wanted; };
  return std::ranges::find_if(values, matches) - values.begin();
}

}  // namespace tensorloupe::kernels::plain
