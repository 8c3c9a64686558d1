#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/mapped.h"

namespace tensorloupe {

struct Axis {
  std::int64_t length = 0;
  std::int64_t byte_stride = 0;
  bool operator==(const Axis&) const = default;
};

using Axes = std::vector<Axis>;
using Shape = std::vector<std::int64_t>;

enum class Order : std::uint8_t { C, F };

// These throw where 64 bits overflow.
std::int64_t checked_add(std::int64_t left, std::int64_t right);
std::int64_t checked_multiply(std::int64_t left, std::int64_t right);

inline std::int64_t divide_up(std::int64_t total, std::int64_t part) {
  return total == 0 ? 0 : ((total - 1) / part) + 1;
}

// Axes without gaps.
Axes packed_axes(const Shape& shape, std::int64_t element_size, Order order);
Axes strided_axes(const Shape& shape, const Shape& element_strides, std::int64_t element_size);

Shape shape_of(const Axes& axes);
inline Shape strides_of(const Axes& axes) { return mapped(axes, &Axis::byte_stride); }

// The index on each axis of the element at `position` in C order, and the reverse.
Shape unravel(std::int64_t position, const Shape& shape);
std::int64_t ravel(const Shape& index, const Shape& shape);

// The axis that `axis` names, which may count from the end. `what` is how an error calls the number.
std::int64_t checked_axis(std::int64_t axis, const Shape& shape, std::string_view what = "axis");

// "[2, 3]"
std::string list_text(std::span<const std::int64_t> numbers);

}  // namespace tensorloupe
