#pragma once

#include "core/scan/engine/job.h"
#include "core/scan/statistics/tally.h"

// The elements of an opened view that pass a test.
namespace tensorloupe {

struct ElementTest {
  enum class Kind : std::uint8_t { Nan, Inf, Nonfinite, Less, AtMost, Greater, AtLeast, Equal, Unequal };
  Kind kind = Kind::Nonfinite;
  bool of_magnitude = false;

  // As in NumPy, it is rounded to the tensor's float dtype first, and a NaN is only unequal to it.
  Scalar number = 0.0;
};

std::int64_t count_matches(const TensorView& view, const ElementTest& test, Job& job);

// The first `limit` in C order.
std::vector<Element> first_matches(const TensorView& view, const ElementTest& test, std::int64_t limit,
                                   Job& job);

// The first from the index `start` on, or else the first of all.
std::optional<std::int64_t> next_match(const TensorView& view, const ElementTest& test, std::int64_t start,
                                       Job& job);

}  // namespace tensorloupe
