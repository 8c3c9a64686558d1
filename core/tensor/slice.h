#pragma once

#include <optional>
#include <variant>

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

struct Slice {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::optional<std::int64_t> step;
};
struct Ellipsis {};
struct NewAxis {};

// What stands between two commas in NumPy's basic indexing.
using Index = std::variant<std::int64_t, Slice, Ellipsis, NewAxis>;

// NumPy's rules: a negative number counts from the end, an index must be in range, and a slice is clipped
// to the axis. Unlike NumPy, a slice that lies wholly outside the axis is an error, not an empty tensor.
TensorView apply_indices(const TensorView& view, const std::vector<Index>& indices);

// The position that `index` names among `length` items. `what` completes "out of range for ...".
std::int64_t checked_index(std::int64_t index, std::int64_t length, const std::string& what);

// How many elements must follow a bare pointer for `indices` to make sense: 100 for `p[:100]`.
// Absent if that depends on where the data ends.
std::optional<std::int64_t> implied_length(const std::vector<Index>& indices);

}  // namespace tensorloupe
