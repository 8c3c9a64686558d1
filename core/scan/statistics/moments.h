#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/scan/kernels/kernels.h"

namespace tensorloupe {

__extension__ using Int128 = __int128;

// The count, sum and spread of some finite numbers, in a form that merges without losing accuracy.
// Long doubles give the range for the squares of any float64.
struct Moments {
  std::int64_t count = 0;
  long double sum = 0;

  // The mean is origin + offset. With the large part apart, the difference of two means near 1e9 is exact.
  long double origin = 0;
  long double offset = 0;

  // The sum of squared distances from the mean.
  long double spread = 0;

  void merge(const Moments& other);

  // As if each number had been there `times` times.
  void repeat(std::int64_t times);

  long double sum_of_squares() const;
};

// From a kernel's result for `count` values alone. Absent where that would lose accuracy.
std::optional<Moments> quick_moments(std::int64_t count, const kernels::Sweep& sweep);

// The same for finite float32 values, whose bounds are not known.
std::optional<Moments> quick_moments(std::int64_t count, const kernels::Sums& sums);

// Of the finite values. `sweep` is the kernel's result for `values`.
Moments moments_of(std::span<const float> values, const kernels::Sweep& sweep);
Moments moments_of(std::span<const double> values, const kernels::Sweep& sweep);

// `values` is not empty, and `sum` is their exact sum.
Moments moments_of(std::span<const std::int64_t> values, Int128 sum);
Moments moments_of(std::span<const std::uint64_t> values, Int128 sum);

}  // namespace tensorloupe
