#pragma once

#include <optional>

#include "core/tensor/strings.h"

namespace tensorloupe {

// The elements that a printout shows: all of them, or the first and last few of each long axis.
struct EdgeItems {
  struct ShownAxis {
    std::int64_t length = 0;
    bool has_gap = false;  // Between the first half of those shown and the second.
  };
  const Dtype* dtype = nullptr;
  std::vector<ShownAxis> axes;
  std::vector<Scalar> values;  // In C order.
  std::vector<Text> texts;     // For a tensor of strings, what each value stands for.

  // Only from `read_readable_items`: which values mean nothing, if any; and why the first does not.
  std::vector<bool> is_missing;
  std::optional<Error> fault;
};

inline constexpr std::int64_t kMaxShownElements = std::int64_t{1} << 22;

// Of one string, where a printout is shortened; and of all the strings in any printout.
inline constexpr std::int64_t kShortTextBytes = 256;
inline constexpr std::int64_t kMaxTextBytes = std::int64_t{32} << 20;

// Reads only what is shown. With no `edge`, that is every element. Throws beyond the limits above.
EdgeItems read_edge_items(const TensorView& view, std::optional<std::int64_t> edge,
                          std::int64_t text_bytes = kShortTextBytes);
inline EdgeItems read_all_items(const TensorView& view) {
  return read_edge_items(view, std::nullopt, kMaxTextBytes);
}

// As read_edge_items, but it marks the numbers that cannot be read.
EdgeItems read_readable_items(const TensorView& view, std::optional<std::int64_t> edge,
                              std::int64_t text_bytes);

// The element at `index` in C order.
Scalar read_element(const TensorView& view, std::int64_t index);

// The same as read_edge_items, for the tensor flattened in C order.
EdgeItems read_flat_edge_items(const TensorView& view, std::int64_t edge,
                               std::int64_t text_bytes = kShortTextBytes);

}  // namespace tensorloupe
