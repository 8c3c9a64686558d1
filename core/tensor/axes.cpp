#include "core/tensor/axes.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

Error overflow() {
  return {ErrorKind::Limit, "the tensor's size overflows 64 bits", "check the shape and the strides"};
}

}  // namespace

std::int64_t checked_add(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_add_overflow(left, right, &result)) throw overflow();
  return result;
}

std::int64_t checked_multiply(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(left, right, &result)) throw overflow();
  return result;
}

Axes packed_axes(const Shape& shape, std::int64_t element_size, Order order) {
  Axes axes(shape.size());
  std::int64_t stride = element_size;
  for (std::size_t step = 0; step < shape.size(); ++step) {
    const std::size_t axis = order == Order::F ? step : shape.size() - 1 - step;
    axes[axis] = {shape[axis], stride};
    stride = checked_multiply(stride, std::max<std::int64_t>(shape[axis], 1));
  }
  return axes;
}

Axes strided_axes(const Shape& shape, const Shape& element_strides, std::int64_t element_size) {
  Axes axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    axes.push_back({shape[axis], checked_multiply(element_strides.at(axis), element_size)});
  }
  return axes;
}

Shape shape_of(const Axes& axes) { return mapped(axes, &Axis::length); }

Shape unravel(std::int64_t position, const Shape& shape) {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

std::int64_t ravel(const Shape& index, const Shape& shape) {
  std::int64_t position = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) position = (position * shape[axis]) + index[axis];
  return position;
}

std::int64_t checked_axis(std::int64_t axis, const Shape& shape, std::string_view what) {
  const std::int64_t rank = std::ssize(shape);
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  throw Error(ErrorKind::Usage,
              fmt::format("{} {} is out of range for shape {}", what, axis, list_text(shape)),
              rank == 0 ? "leave it out" : fmt::format("use {} to {}", -rank, rank - 1));
}

std::string list_text(std::span<const std::int64_t> numbers) {
  return "[" + join(decimal_texts(numbers), ", ") + "]";
}

}  // namespace tensorloupe
