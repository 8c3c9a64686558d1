#pragma once

#include "core/scan/sparse/sparse_memory.h"

// A pass over a sparse tensor is the same pass over its stored elements and a few of its zeros, which stand
// for the rest. So its cost follows what is stored.
namespace tensorloupe {

// Some elements of a view, in their C order, on one axis.
struct Condensed {
  TensorView values;
  std::vector<std::int64_t> indices;  // Of each, in the view.
  std::int64_t other_zeros = 0;       // The elements that it leaves out. There are none before its last zero.
};

// The elements that a view of a sparse tensor has stored.
class StoredElements {
 public:
  // Absent for any other view, for one that repeats elements, and for one that is soon read whole.
  static std::optional<StoredElements> of(const TensorView& view);

  // Whether `of` takes it, unless it is soon read whole. This reads nothing.
  static bool suits(const TensorView& view);

  // For such a view, even then. Unless they are sorted, they serve only for `entries` and `values`.
  static StoredElements of_suited(const TensorView& view, bool sorts = true);

  // With the first `zeros` of those that are not stored. The second takes only `count` elements from the
  // index `first` on, from which it counts.
  Condensed condensed(std::int64_t zeros) const { return condensed(zeros, 0, count_); }
  Condensed condensed(std::int64_t zeros, std::int64_t first, std::int64_t count) const;

  // Of two views of one shape, at the indices that either has stored, and at one more.
  static std::optional<std::pair<Condensed, Condensed>> of_both(const TensorView& left,
                                                                const TensorView& right);

  const SparseEntries& entries() const { return *entries_; }

  // Their values, which are not copied.
  TensorView values() const;

 private:
  StoredElements(const Dtype& dtype, std::int64_t count) : dtype_(&dtype), count_(count) {}

  // `indices` ascend, and count from `first`.
  Condensed at(std::vector<std::int64_t> indices, std::int64_t first, std::int64_t count) const;

  const Dtype* dtype_;
  std::int64_t count_;
  std::shared_ptr<const SparseEntries> entries_;  // Of a whole tensor, those of its memory.
};

// One zero of that dtype.
TensorView zero_of(const Dtype& dtype);

}  // namespace tensorloupe
