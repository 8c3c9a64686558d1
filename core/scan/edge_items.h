#pragma once

#include <optional>

#include "core/tensor/tensor_view.h"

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
};

inline constexpr std::int64_t kMaxShownElements = std::int64_t{1} << 22;

// Reads only what is shown. With no `edge`, that is everything. Throws beyond kMaxShownElements.
EdgeItems read_edge_items(const TensorView& view, std::optional<std::int64_t> edge);

// The same for the tensor flattened in C order. It reads element by element, so `edge` is small.
EdgeItems read_flat_edge_items(const TensorView& view, std::int64_t edge);

}  // namespace tensorloupe
