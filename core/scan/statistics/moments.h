#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/dtype/wide.h"
#include "core/scan/kernels/kernels.h"

namespace tensorloupe {

// The count, sum and spread of some finite numbers, in a form that merges without losing accuracy.
struct Moments {
  std::int64_t count = 0;
  Wide sum;

  // The mean is origin + offset. With the large part apart, the difference of two means near 1e9 is exact.
  Wide origin;
  Wide offset;

  // The sum of squared distances from the mean.
  Wide spread;

  void merge(const Moments& other);

  // As if each number had been there `times` times.
  void repeat(std::int64_t times);

  Wide sum_of_squares() const;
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
