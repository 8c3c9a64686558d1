#include "core/tensor/slice.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe {
namespace {

struct Selection {
  std::int64_t first;
  std::int64_t length;
  std::int64_t step;
};

std::string slice_text(const Slice& slice) {
  const auto part = [](std::optional<std::int64_t> bound) { return bound ? std::to_string(*bound) : ""; };
  return part(slice.start) + ":" + part(slice.stop) + (slice.step ? ":" + part(slice.step) : "");
}

Selection select(const Slice& slice, std::int64_t length, const std::string& what) {
  const std::int64_t step = std::max(slice.step.value_or(1), -INT64_MAX);
  if (step == 0)
    throw Error(ErrorKind::Usage, "a slice's step cannot be 0", "leave it out to take every element");

  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = length + lowest;
  bool clipped = false;
  const auto place = [&](std::optional<std::int64_t> bound, std::int64_t omitted) {
    if (!bound) return omitted;
    const std::int64_t position = *bound < 0 ? *bound + length : *bound;
    clipped |= position < lowest || position > highest;
    return std::clamp(position, lowest, highest);
  };
  const std::int64_t start = place(slice.start, step > 0 ? lowest : highest);
  const std::int64_t stop = place(slice.stop, step > 0 ? highest : lowest);
  const std::int64_t distance = step > 0 ? stop - start : start - stop;
  if (distance > 0) return {start, ((distance - 1) / std::abs(step)) + 1, step};
  if (clipped && length > 0) {
    throw Error(ErrorKind::Usage, fmt::format("slice {} is out of range for {}", slice_text(slice), what),
                fmt::format("use bounds from {} to {}", -length, length));
  }
  return {0, 0, 1};
}

template <class Kind>
std::int64_t count_of(const std::vector<Index>& indices) {
  return std::ranges::count_if(indices,
                               [](const Index& index) { return std::holds_alternative<Kind>(index); });
}

}  // namespace

std::int64_t checked_index(std::int64_t index, std::int64_t length, const std::string& what) {
  if (index < -length || index >= length) {
    throw Error(ErrorKind::Usage, fmt::format("index {} is out of range for {}", index, what),
                length == 0 ? "it is empty" : fmt::format("use {} to {}", -length, length - 1));
  }
  return index < 0 ? index + length : index;
}

TensorView apply_indices(const TensorView& view, const std::vector<Index>& indices) {
  const std::int64_t consumed = count_of<std::int64_t>(indices) + count_of<Slice>(indices);
  if (consumed > view.rank()) {
    throw Error(ErrorKind::Usage,
                fmt::format("too many indices ({}) for shape {}", consumed, list_text(view.shape())),
                "give at most one for each axis, or reshape it first with tensor-view");
  }
  if (count_of<Ellipsis>(indices) > 1) {
    throw Error(ErrorKind::Usage, "an index can hold only one '...'", "write ':' for each other axis");
  }

  Address address = view.address();
  Axes axes;
  auto next = view.axes().begin();
  for (const Index& index : indices) {
    if (std::holds_alternative<NewAxis>(index)) {
      axes.push_back({1, 0});
      continue;
    }
    if (std::holds_alternative<Ellipsis>(index)) {
      for (std::int64_t i = consumed; i < view.rank(); ++i) axes.push_back(*next++);
      continue;
    }
    const std::string what = fmt::format("axis {} of length {}", next - view.axes().begin(), next->length);
    const Axis axis = *next++;
    std::int64_t first = 0;
    if (const auto* slice = std::get_if<Slice>(&index)) {
      const Selection selection = select(*slice, axis.length, what);
      first = selection.first;
      axes.push_back(
          {selection.length, checked_multiply(axis.byte_stride, selection.length > 1 ? selection.step : 1)});
    } else {
      first = checked_index(std::get<std::int64_t>(index), axis.length, what);
    }
    address = address + checked_multiply(first, axis.byte_stride);
  }
  axes.insert(axes.end(), next, view.axes().end());
  return view.with(address, std::move(axes));
}

std::optional<std::int64_t> implied_length(const std::vector<Index>& indices) {
  if (indices.size() != 1) return std::nullopt;
  if (const auto* index = std::get_if<std::int64_t>(&indices.front())) {
    return *index < 0 ? std::nullopt : std::optional(checked_add(*index, 1));
  }
  const auto* slice = std::get_if<Slice>(&indices.front());
  if (slice == nullptr || slice->start.value_or(0) < 0 || slice->stop.value_or(0) < 0) return std::nullopt;
  if (slice->step.value_or(1) >= 0) return slice->stop;
  return slice->start ? std::optional(checked_add(*slice->start, 1)) : std::nullopt;
}

}  // namespace tensorloupe
