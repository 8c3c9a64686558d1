#include "core/scan/edge_items.h"

#include <fmt/core.h>

#include "core/scan/gather.h"

namespace tensorloupe {
namespace {

void append_values(const TensorView& view, const Axes& axes, std::vector<Scalar>& values) {
  std::int64_t size = view.dtype().byte_size;
  for (const Axis& axis : axes) size *= axis.length;
  std::vector<std::byte> bytes(size);
  Gatherer(view).gather(view.address(), axes, bytes);
  for (std::size_t at = 0; at < bytes.size(); at += view.dtype().byte_size) {
    values.push_back(view.dtype().decode(&bytes[at]));
  }
}

}  // namespace

EdgeItems read_edge_items(const TensorView& view, std::optional<std::int64_t> edge) {
  EdgeItems items{&view.dtype(), {}, {}};
  Axes read;
  std::int64_t count = 1;
  std::int64_t widest_level = 1;  // An empty tensor still has lists to show, up to its first 0.
  for (const Axis& axis : view.axes()) {
    const bool has_gap = edge && axis.length - *edge > *edge;
    items.axes.push_back({has_gap ? 2 * *edge : axis.length, has_gap});
    count *= items.axes.back().length;
    widest_level = std::max(widest_level, count);
    if (has_gap && view.element_count() != 0) {
      // Both ends of an axis are a strided view too: 2 groups of `edge`.
      read.push_back({2, (axis.length - *edge) * axis.byte_stride});
      read.push_back({*edge, axis.byte_stride});
    } else {
      read.push_back(axis);
    }
  }
  if (widest_level > kMaxShownElements) {
    throw Error(
        ErrorKind::Limit,
        fmt::format("that would show {} items, over the limit of {}", widest_level, kMaxShownElements),
        "slice the tensor, or give a smaller --edge");
  }
  items.values.reserve(count);
  if (count != 0) append_values(view, read, items.values);
  return items;
}

EdgeItems read_flat_edge_items(const TensorView& view, std::int64_t edge) {
  const std::int64_t count = view.element_count();
  if (count == 0) return {&view.dtype(), {{0, false}}, {}};
  if (count <= 2 * edge) {
    EdgeItems items = read_edge_items(view, std::nullopt);
    items.axes = {{count, false}};
    return items;
  }
  if (view.is_contiguous(Order::C)) {
    return read_edge_items(view.with(view.address(), {{count, view.dtype().byte_size}}), edge);
  }
  EdgeItems items{&view.dtype(), {{2 * edge, true}}, {}};
  for (std::int64_t i = 0; i < 2 * edge; ++i) {
    const Shape index = unravel(i < edge ? i : count - (2 * edge) + i, view.shape());
    Address address = view.address();
    for (std::size_t axis = 0; axis < index.size(); ++axis)
      address = address + (index[axis] * view.axes()[axis].byte_stride);
    append_values(view.with(address, {}), {}, items.values);
  }
  return items;
}

}  // namespace tensorloupe
