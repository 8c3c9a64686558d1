#pragma once

#include "core/scan/comparison/compare.h"

namespace tensorloupe {

// What an error looks like. Each is checked on every element that it speaks of.
namespace pattern {

// The tensor equals the reference with its axes in this order.
struct Permuted {
  Shape axes;
};

// The shapes agree, but the elements of one side are in the order that permuting the other would give.
struct Misordered {
  Shape axes;
  bool is_reference_permuted;
};

// The tensor is this multiple of the reference.
struct Scaled {
  double factor;
};

// tensor[i + shift] equals reference[i] along the axis.
struct Shifted {
  std::int64_t axis;
  std::int64_t shift;
};

// All is close but the last, partial tiles of the last two axes, which start at `row` and `column`.
struct Edges {
  std::int64_t row;
  std::int64_t column;
  std::int64_t tile;
};

}  // namespace pattern

using Pattern = std::variant<pattern::Permuted, pattern::Misordered, pattern::Scaled, pattern::Shifted,
                             pattern::Edges, Confinement>;

// All that tensor-diff finds.
struct Diagnosis {
  Tolerance tolerance;

  // Absent if the shapes differ by more than axes of length 1. Its indices are those of `actual`.
  std::optional<Comparison> comparison;

  std::vector<Pattern> patterns;

  bool is_close() const { return comparison && !comparison->first; }
};

// The views are opened, and may have any shapes.
Diagnosis diagnose(const TensorView& actual, const TensorView& expected, Tolerance tolerance, Job& job);

// The second half of that, for a diagnosis that has its comparison.
void add_patterns(Diagnosis& diagnosis, const TensorView& actual, const TensorView& expected, Job& job);

}  // namespace tensorloupe
