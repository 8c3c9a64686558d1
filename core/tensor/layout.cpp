#include "core/tensor/layout.h"

#include <algorithm>

namespace tensorloupe {

TensorView permuted(const TensorView& view, const Shape& order) {
  return view.with(view.address(), mapped(order, [&](std::int64_t axis) { return view.axes()[axis]; }));
}

TensorView transpose_of(const TensorView& view) {
  Axes axes = view.axes();
  std::swap(axes.end()[-2], axes.back());
  return view.with(view.address(), axes);
}

TensorView narrowed(const TensorView& view, std::int64_t axis, std::int64_t start, std::int64_t length) {
  Axes axes = view.axes();
  axes[axis].length = length;
  return view.with(view.address() + (start * axes[axis].byte_stride), axes);
}

TensorView flipped(const TensorView& view, std::int64_t axis) {
  Axes axes = view.axes();
  const auto [length, stride] = axes[axis];
  if (length < 2 || view.element_count() == 0) return view;
  axes[axis].byte_stride = -stride;
  return view.with(view.address() + ((length - 1) * stride), axes);
}

TensorView reshaped(const TensorView& view, const Shape& shape) {
  return view.with(view.address(), packed_axes(shape, view.dtype().byte_size, Order::C));
}

TensorView with_rank(const TensorView& view, std::int64_t rank) {
  Axes axes = view.axes();
  axes.insert(axes.begin(), rank - view.rank(), {1, 0});
  return view.with(view.address(), axes);
}

std::optional<TensorView> with_unit_axes(const TensorView& view, const Shape& shape) {
  Axes rest = view.axes();
  std::erase_if(rest, [](const Axis& axis) { return axis.length == 1; });
  Axes axes;
  auto next = rest.begin();
  for (const std::int64_t length : shape) {
    if (length != 1 && (next == rest.end() || next->length != length)) return std::nullopt;
    axes.push_back(length == 1 ? Axis{1, 0} : *next++);
  }
  return next == rest.end() ? std::optional(view.with(view.address(), axes)) : std::nullopt;
}

bool may_overlap(const TensorView& view) {
  constexpr std::int64_t kMostListed = 1 << 20;
  if (view.element_count() == 0) return false;
  const std::int64_t size = view.dtype().byte_size;
  Axes axes = view.axes();
  std::erase_if(axes, [](const Axis& axis) { return axis.length == 1; });
  std::ranges::sort(axes, {}, [](const Axis& axis) { return std::abs(axis.byte_stride); });
  std::int64_t reach = size;
  bool is_nested = true;
  for (const Axis& axis : axes) {
    is_nested = is_nested && std::abs(axis.byte_stride) >= reach;
    reach += (axis.length - 1) * std::abs(axis.byte_stride);
  }
  if (is_nested || view.element_count() > kMostListed) return !is_nested;

  std::vector<Address> addresses(view.element_count());
  for (std::int64_t index = 0; index < view.element_count(); ++index)
    addresses[index] = address_of(view, index);
  std::ranges::sort(addresses);
  return std::ranges::adjacent_find(
             addresses, [&](Address low, Address high) { return high < low + size; }) != addresses.end();
}

Address address_of(const TensorView& view, std::int64_t index) {
  Address address = view.address();
  for (std::size_t axis = view.axes().size(); axis-- > 0;) {
    const auto [length, stride] = view.axes()[axis];
    address = address + (index % length * stride);
    index /= length;
  }
  return address;
}

TensorView with_short_broadcasts(const TensorView& view, std::int64_t length) {
  Axes axes = view.axes();
  for (Axis& axis : axes) {
    if (axis.byte_stride == 0) axis.length = std::min(axis.length, length);
  }
  return view.with(view.address(), axes);
}

}  // namespace tensorloupe
