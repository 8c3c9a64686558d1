#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/scan/kernels/kernels.h"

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

template <class T>
bool is_within(T value, const Interval<T>& interval) {
  if (interval.of_magnitude) value = std::abs(value);
  return value >= interval.low && value <= interval.high;
}

// How many steps of T lie between two finite values, if steps stop shrinking at `smallest_normal`, as they do
// in a format with that range.
template <class T>
std::uint64_t steps_apart(T left, T right, T smallest_normal) {
  const auto bits = [](T value) -> std::uint64_t {
    return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(value);
  };
  const auto place = [&](T size) {
    return (size < smallest_normal ? bits(size + smallest_normal)
                                   : bits(size) + bits(std::numeric_limits<T>::min())) -
           bits(smallest_normal);
  };
  const std::uint64_t high = place(std::max(std::abs(left), std::abs(right)));
  const std::uint64_t low = place(std::min(std::abs(left), std::abs(right)));
  return std::signbit(left) == std::signbit(right) ? high - low : high + low;
}

}  // namespace tensorloupe::kernels::plain
