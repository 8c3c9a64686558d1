#pragma once

#include "core/dtype/dtype.h"
#include "core/tensor/axes.h"
#include "core/tensor/encoding.h"

namespace tensorloupe {

inline constexpr std::int64_t kMaxRank = 64;

// Elements at strides in some memory. It can only be made valid: the rank is bounded, no length is
// negative, and the element count, the byte count and every element's offset and address fit in 64 bits.
// So code that takes a view needs no checked arithmetic. Whether the memory can be read is left to `opened`.
class TensorView {
 public:
  // `address` is that of the element whose indices are all 0.
  TensorView(std::shared_ptr<Memory> memory, Address address, const Dtype& dtype, Axes axes);

  const std::shared_ptr<Memory>& memory() const { return memory_; }
  Address address() const { return address_; }
  const Dtype& dtype() const { return *dtype_; }
  const Axes& axes() const { return axes_; }
  Shape shape() const { return shape_of(axes_); }
  std::int64_t rank() const { return std::ssize(axes_); }
  std::int64_t element_count() const { return element_count_; }
  std::int64_t byte_count() const { return element_count_ * dtype_->byte_size; }

  // From the lowest byte of any element to the highest. Its size is 0 for an empty tensor.
  Range extent() const { return extent_; }

  Encoding encoding() const;

  // The stored bytes that hold the elements. Absent if they do not lie together.
  std::optional<Range> stored_range() const;

  bool is_contiguous(Order order) const;

  // Fortran's only where that spares turning the elements.
  Order order_of_copy() const {
    return is_contiguous(Order::F) && !is_contiguous(Order::C) ? Order::F : Order::C;
  }

  // Whether the elements fill the extent exactly, with the axes in any order and every stride positive.
  bool is_dense() const;

  TensorView with(Address address, Axes axes) const { return {memory_, address, *dtype_, std::move(axes)}; }

  // The same view, ready to be read. Throws if its extent is not readable.
  TensorView opened() const;
  TensorView opened(OpenRequest& opening) const;

 private:
  std::shared_ptr<Memory> memory_;
  Address address_;
  const Dtype* dtype_;
  Axes axes_;
  std::int64_t element_count_ = 1;
  Range extent_;
};

// The elements of a dense view on one axis, as they lie in memory.
TensorView flattened(const TensorView& dense);

// All that a DecodedMemory presents, in C order.
TensorView decoded_view(std::shared_ptr<Memory> memory, const Dtype& dtype, const Shape& shape);

// Elements that we hold ourselves. Without `axes`, they lie side by side on one.
TensorView view_of_bytes(std::vector<std::byte> bytes, const Dtype& dtype, std::optional<Axes> axes = {},
                         Machine machine = {});

template <class T>
TensorView view_of_items(const std::vector<T>& items, const Dtype& dtype) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(items));
  return view_of_bytes({bytes.begin(), bytes.end()}, dtype);
}

// Throws for a tensor of strings.
void require_numbers(const TensorView& view);

}  // namespace tensorloupe
