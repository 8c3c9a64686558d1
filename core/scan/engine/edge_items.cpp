#include "core/scan/engine/edge_items.h"

#include <fmt/core.h>

#include <utility>

#include "core/base/cancellation.h"
#include "core/scan/engine/gather.h"
#include "core/target/zeros.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

void append_values(const TensorView& view, const Axes& axes, std::vector<Scalar>& values) {
  std::int64_t size = view.dtype().byte_size;
  for (const Axis& axis : axes) size *= axis.length;
  std::vector<std::byte> bytes(size);
  Gatherer(view).gather(view.address(), axes, bytes);
  for (std::size_t at = 0; at < bytes.size(); at += view.dtype().byte_size) {
    poll_cancellation();
    values.push_back(view.dtype().decode(&bytes[at]));
  }
}

bool is_readable(const TensorView& view, Address address) {
  return !view.memory()->probe_ends({address, view.dtype().byte_size});
}

// Halves the box until each part can be read, or lies within pages that cannot.
void append_readable_values(const TensorView& view, Address address, Axes axes, EdgeItems& items) {
  poll_cancellation();
  std::erase_if(axes, [](const Axis& axis) { return axis.length == 1; });
  const TensorView box = view.with(address, axes);
  try {
    append_values(box, axes, items.values);
    if (items.fault) items.is_missing.resize(items.values.size(), false);
    return;
  } catch (const Error& error) {
    if (!error.is_fault()) throw;
    if (!items.fault) items.fault = error;
  }
  const Range extent = box.extent();
  if (axes.empty() || (std::cmp_less_equal(extent.size, kPageBytes) && !is_readable(view, extent.begin) &&
                       !is_readable(view, extent.end() + -view.dtype().byte_size))) {
    items.is_missing.resize(items.values.size(), false);
    items.values.resize(items.values.size() + box.element_count());
    items.is_missing.resize(items.values.size(), true);
    return;
  }
  const auto [length, stride] = axes.front();
  axes.front().length = length / 2;
  append_readable_values(view, address, axes, items);
  axes.front().length = length - (length / 2);
  append_readable_values(view, address + (length / 2 * stride), axes, items);
}

void check_count(std::int64_t shown) {
  if (shown <= kMaxShownElements) return;
  throw Error(ErrorKind::Limit,
              fmt::format("that would show {} items, over the limit of {}", shown, kMaxShownElements),
              "slice the tensor, or give a smaller --edge");
}

void read_texts(const TensorView& view, std::int64_t text_bytes, EdgeItems& items) {
  if (!view.dtype().is_string()) return;
  // Each string takes reads of its own.
  constexpr std::int64_t kMaxStrings = 1 << 16;
  const auto too_much = [&] {
    return Error(
        ErrorKind::Limit,
        fmt::format("that would show over {} strings or {} MiB of them", kMaxStrings, kMaxTextBytes >> 20),
        "slice the tensor");
  };
  if (std::ssize(items.values) > kMaxStrings) throw too_much();
  std::int64_t total = 0;
  for (const Scalar& value : items.values) {
    total += std::ssize(items.texts.emplace_back(read_string(view, value, text_bytes)).bytes);
    if (total > kMaxTextBytes) throw too_much();
  }
}

// The positions from `first` on, in C order: a part of one row at a time.
void append_flat_values(const TensorView& view, std::int64_t first, std::int64_t count,
                        std::vector<Scalar>& values) {
  const Axis row = view.axes().back();
  for (const std::int64_t end = first + count; first < end;) {
    const Address address = address_of(view, first);
    const Axes part{{std::min(end - first, row.length - (first % row.length)), row.byte_stride}};
    append_values(view.with(address, part), part, values);
    first += part.front().length;
  }
}

EdgeItems read_items(const TensorView& view, std::optional<std::int64_t> edge, std::int64_t text_bytes,
                     bool may_be_partial) {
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
  check_count(widest_level);
  require_affordable(view, count);
  items.values.reserve(count);
  if (count != 0 && may_be_partial) append_readable_values(view, view.address(), read, items);
  if (count != 0 && !may_be_partial) append_values(view, read, items.values);
  read_texts(view, text_bytes, items);
  return items;
}

}  // namespace

EdgeItems read_edge_items(const TensorView& view, std::optional<std::int64_t> edge, std::int64_t text_bytes) {
  return read_items(view, edge, text_bytes, false);
}

EdgeItems read_readable_items(const TensorView& view, std::optional<std::int64_t> edge,
                              std::int64_t text_bytes) {
  return read_items(view, edge, text_bytes, !view.dtype().is_string());
}

Scalar read_element(const TensorView& view, std::int64_t index) {
  std::vector<Scalar> values;
  append_values(view.with(address_of(view, index), {}), {}, values);
  return values.front();
}

EdgeItems read_flat_edge_items(const TensorView& view, std::int64_t edge, std::int64_t text_bytes) {
  const std::int64_t count = view.element_count();
  if (count == 0) return {&view.dtype(), {{0, false}}, {}};
  if (count - edge <= edge) {
    EdgeItems items = read_edge_items(view, std::nullopt, text_bytes);
    items.axes = {{count, false}};
    return items;
  }
  if (view.is_contiguous(Order::C)) return read_edge_items(flattened(view), edge, text_bytes);
  check_count(2 * edge);
  EdgeItems items{&view.dtype(), {{2 * edge, true}}, {}};
  append_flat_values(view, 0, edge, items.values);
  append_flat_values(view, count - edge, edge, items.values);
  read_texts(view, text_bytes, items);
  return items;
}

}  // namespace tensorloupe
