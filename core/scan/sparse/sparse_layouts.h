#pragma once

#include "core/scan/sparse/sparse_memory.h"

// The ways in which libraries store a sparse tensor. Each function checks the shapes at once, and the indices
// at the first read.
namespace tensorloupe {

// Each entry takes about 40 bytes while they are sorted.
inline constexpr std::int64_t kMostSparseEntries = std::int64_t{1} << 28;

// Whether entries with one index are added up, or are a fault.
enum class Duplicates : std::uint8_t { Added, Broken };

// Entry i is values[i] at coordinates[0][i], coordinates[1][i] and so on. Any further axes of `values` are
// the tensor's last.
TensorView coordinate_tensor(const Shape& shape, const std::vector<TensorView>& coordinates,
                             const TensorView& values, Duplicates duplicates);

// The rows of a matrix that has those coordinates.
std::vector<TensorView> coordinates_in(const TensorView& matrix);

// Row k of `values` is the diagonal offsets[k] above the main one, with each element in its own column.
TensorView diagonal_tensor(const Shape& shape, const TensorView& offsets, const TensorView& values);

// Row r has the entries from starts[r] up to starts[r + 1], each with its column in `indices`. All three may
// have the tensor's first axes in front, for a batch.
struct CompressedLayout {
  Shape shape;
  TensorView starts;
  TensorView indices;
  TensorView values;
  bool is_by_columns = false;
  bool has_blocks = false;  // Then rows and columns count blocks, whose two axes follow in `values`.
  Duplicates duplicates = Duplicates::Broken;
  std::optional<TensorView> counts;  // Of each row's entries, where there may be room after them.
};
TensorView compressed_tensor(const CompressedLayout& layout);

}  // namespace tensorloupe
