#pragma once

#include "core/scan/engine/job.h"
#include "core/scan/sparse/condensed.h"
#include "core/scan/statistics/tally.h"

// Each function is a streaming pass over an opened view, in memory that does not grow with the tensor.
namespace tensorloupe {

Tally tally_of(const TensorView& view, Job& job);

Tally tally_of(const Condensed& part, Job& job);

// The min and the max alone, at little more than the cost of the copy. Absent where it takes a tally: a value
// is not finite, there is none, or the dtype is no ordinary float.
std::optional<std::pair<double, double>> range_if_finite(const TensorView& view, Job& job);

// One tally for each index of `axis`. Their indices count within the slice.
std::vector<Tally> tallies_along(const TensorView& view, std::int64_t axis, Job& job);

// The whole tensor's, from those.
Tally tally_of_slices(const TensorView& view, std::int64_t axis, std::span<const Tally> slices);

// The first or last values in C order that are not NaN, up to kEndValues of them.
inline constexpr std::int64_t kEndValues = 10;
std::vector<Scalar> first_values(const TensorView& view, const Tally& tally, Job& job);
std::vector<Scalar> last_values(const TensorView& view, const Tally& tally, Job& job);

// The one exception: a copy of every element, in memory of our own, with the same shape.
TensorView local_copy(const TensorView& view, Job& job);

// The same copy, in C order whatever the strides.
std::vector<std::byte> bytes_in_c_order(const TensorView& view, Job& job);

// The size of that; or of a sparse tensor, of what it stores.
std::int64_t bytes_of_copy(const TensorView& view);

// That copy of a small tensor, which then serves several passes; a larger one as it is.
inline constexpr std::int64_t kMaxSmallElements = std::int64_t{1} << 20;
inline TensorView fetched_if_small(const TensorView& view, Job& job) {
  return view.element_count() <= kMaxSmallElements ? local_copy(view, job) : view;
}

// XXH3-64 of the elements' little-endian bytes in C order.
// A sparse tensor of over `most_as_dense` elements has instead that of its values that are not zero bits,
// each with its index. The default is part of the format of a trace.
std::uint64_t hash_of(const TensorView& view, Job& job, std::int64_t most_as_dense = std::int64_t{1} << 32);

// Boost's hash_combine over each of the elements' bytes in C order, as a program on `machine` would take it.
std::uint64_t combined_hash(const TensorView& view, const Machine& machine, bool char_is_signed, Job& job);

// What a plain float64 loop in C order finds, to its last bit. `min` and `max` pass over NaN, but not over
// infinities; they are NaN if nothing else is there. Complex values count by their magnitude.
struct RunningMeasures {
  double min = 0;
  double max = 0;
  double l2 = 0;
};
RunningMeasures running_measures(const TensorView& view, Job& job);

// Visits the elements in C order. Neighbours with the same bytes may come as one value and a count.
void each_run(const TensorView& view, Job& job,
              const std::function<void(const Scalar& value, std::int64_t count)>& visit);

// As numpy.histogram: equal bins from the finite min to the max, the last of which includes its upper edge.
struct Histogram {
  std::vector<double> edges;
  std::vector<std::int64_t> counts;
};
std::optional<Histogram> histogram_of(const TensorView& view, const Tally& tally, std::int64_t bins,
                                      Job& job);

// The most frequent finite value, and the smallest on a tie. It is exact; a tensor for which
// `table_bytes` is too little takes more passes.
struct Mode {
  Scalar value;
  std::int64_t count = 0;
};
std::optional<Mode> mode_of(const TensorView& view, const Tally& tally, Job& job,
                            std::int64_t table_bytes = std::int64_t{128} << 20);

// `mode_of` for a real dtype of 4 bytes, with some finite value. Millions of distinct values would make each
// step in a hash table a cache miss.
Mode radix_mode(const TensorView& view, Job& job, std::int64_t table_bytes);

// Shrinks a matrix to the least and the greatest value in each cell of a grid, at the speed of a scan.

// Both are NaN if any value is. Complex values count by their magnitude.
struct Extent {
  double low;
  double high;

  // The one of the greater magnitude.
  double peak() const { return -low > high ? low : high; }
};

// `matrix` is opened, and has two axes and some elements. A cell has `row_step` by `column_step` of them, but
// for those at the far edges. The cells come row by row.
std::vector<Extent> extents_of(const TensorView& matrix, std::int64_t row_step, std::int64_t column_step,
                               Job& job);

}  // namespace tensorloupe
