#include "core/tensor/tensor_view.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe {
namespace {

// `axes` go from the fastest to the slowest.
bool has_no_gaps(const Axes& axes, std::int64_t element_size) {
  std::int64_t expected = element_size;
  for (const Axis& axis : axes) {
    if (axis.length != 1 && axis.byte_stride != expected) return false;
    expected *= axis.length;
  }
  return true;
}

Range extent_of(Address address, const Axes& axes, std::int64_t element_size) {
  std::int64_t below = 0;
  std::int64_t above = element_size;
  for (const Axis& axis : axes) {
    const std::int64_t reach = checked_multiply(axis.length - 1, axis.byte_stride);
    if (reach < 0) {
      below = checked_add(below, checked_multiply(reach, -1));
    } else {
      above = checked_add(above, reach);
    }
  }
  const Range extent{address + -below, checked_add(below, above)};
  if (extent.begin > address || extent.end() < address) {
    throw Error(ErrorKind::Unreadable, "the tensor runs past the end of the address space",
                "check the pointer, the shape and the strides");
  }
  return extent;
}

}  // namespace

TensorView::TensorView(std::shared_ptr<Memory> memory, Address address, const Dtype& dtype, Axes axes)
    : memory_(std::move(memory)),
      address_(address),
      dtype_(&dtype),
      axes_(std::move(axes)),
      extent_{address} {
  if (rank() > kMaxRank) {
    throw Error(ErrorKind::Limit, fmt::format("rank {} is over the limit of {}", rank(), kMaxRank),
                "merge some axes");
  }
  // As in NumPy, the other lengths must fit even where one is 0.
  std::int64_t bytes = dtype.byte_size;
  for (const Axis& axis : axes_) {
    if (axis.length < 0) {
      throw Error(ErrorKind::Usage, "the shape " + list_text(shape()) + " has a negative length",
                  "check the shape");
    }
    bytes = checked_multiply(bytes, std::max<std::int64_t>(axis.length, 1));
    element_count_ *= axis.length;
  }
  if (element_count_ == 0) return;
  if (address.is_null())
    throw Error(ErrorKind::Null, "the data pointer is null", "stop after it has been set");
  extent_ = extent_of(address, axes_, dtype.byte_size);
}

Encoding TensorView::encoding() const {
  const auto* const decoded = dynamic_cast<const DecodedMemory*>(memory_.get());
  return decoded != nullptr ? decoded->encoding() : Encoding::Plain;
}

std::optional<Range> TensorView::stored_range() const {
  const auto* const decoded = dynamic_cast<const DecodedMemory*>(memory_.get());
  return decoded != nullptr ? decoded->stored_range(extent_) : extent_;
}

bool TensorView::is_contiguous(Order order) const {
  Axes axes = axes_;
  if (order == Order::C) std::ranges::reverse(axes);
  return element_count_ == 0 || has_no_gaps(axes, dtype_->byte_size);
}

bool TensorView::is_dense() const {
  Axes axes = axes_;
  std::ranges::sort(axes, {}, &Axis::byte_stride);
  return element_count_ == 0 || has_no_gaps(axes, dtype_->byte_size);
}

TensorView TensorView::opened() const {
  OpenRequest plain;
  return opened(plain);
}

TensorView TensorView::opened(OpenRequest& opening) const {
  if (element_count_ == 0) return *this;
  return {memory_->open(extent_, opening), address_, *dtype_, axes_};
}

TensorView flattened(const TensorView& dense) {
  return dense.with(dense.address(), {{dense.element_count(), dense.dtype().byte_size}});
}

TensorView decoded_view(std::shared_ptr<Memory> memory, const Dtype& dtype, const Shape& shape) {
  return {std::move(memory), DecodedMemory::kStart, dtype, packed_axes(shape, dtype.byte_size, Order::C)};
}

TensorView view_of_bytes(std::vector<std::byte> bytes, const Dtype& dtype, std::optional<Axes> axes,
                         Machine machine) {
  if (!axes) axes = Axes{{std::ssize(bytes) / dtype.byte_size, dtype.byte_size}};
  return {std::make_shared<BufferMemory>(machine, std::move(bytes)), BufferMemory::kStart, dtype,
          *std::move(axes)};
}

void require_numbers(const TensorView& view) {
  if (view.dtype().is_string())
    throw Error(ErrorKind::Usage, "it holds strings, not numbers",
                "tensor-print shows them, without --dtype");
}

}  // namespace tensorloupe
