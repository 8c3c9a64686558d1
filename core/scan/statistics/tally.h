#pragma once

#include <optional>

#include "core/scan/engine/stored_block.h"
#include "core/scan/statistics/moments.h"

namespace tensorloupe {

// An element and its index, which counts in the tensor's C order.
struct Element {
  Scalar value;
  std::int64_t index = 0;
};

// What one pass learns about some of a tensor's elements. `min`, `max` and everything below them cover the
// finite values. A complex value is NaN if either part is; else it is infinite if either part is, with the
// sign of the first such part.
struct Tally {
  std::int64_t count = 0;
  std::int64_t nan = 0;
  std::int64_t posinf = 0;
  std::int64_t neginf = 0;
  std::int64_t zeros = 0;
  std::optional<std::int64_t> first_nan;
  std::optional<std::int64_t> first_posinf;
  std::optional<std::int64_t> first_neginf;
  std::optional<Element> min;
  std::optional<Element> max;
  Moments real;
  Moments imaginary;
  Int128 integer_sum = 0;

  // Adds a block or a part of one, which the walk visits from `first_position` on.
  void add(const StoredBlock& block, const Walk& walk, std::int64_t first_position);

  // Adds all but `count` and the places. An integer's sum in `sweep` is exact: it is under 2^53.
  void add_counts(const Dtype& dtype, const kernels::Sweep& sweep, const Moments& moments);

  // Only the first NaN and infinities and the extremes. Merging those twice changes nothing.
  Tally places() const;

  void renumber(const auto& new_index) {
    for (auto* first : {&first_nan, &first_posinf, &first_neginf}) {
      if (*first) *first = new_index(**first);
    }
    for (auto* extreme : {&min, &max}) {
      if (*extreme) (*extreme)->index = new_index((*extreme)->index);
    }
  }

  void merge(const Tally& other);
  void repeat(std::int64_t times);

  std::int64_t finite() const { return real.count; }

  // An integer dtype's sum is exact while it fits in 64 bits.
  Scalar sum(const Dtype& dtype) const;
  double l2() const;

  // Absent if no value is finite.
  std::optional<Scalar> mean(const Dtype& dtype) const;
  std::optional<double> standard_deviation() const;
};

}  // namespace tensorloupe
