#pragma once

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// For a file that contradicts its format.
Error damaged(const std::string& cause);

// A run of bytes in a file or a buffer. No part of it reaches beyond it, and that is how every length in a
// file gets checked.
class Bytes {
 public:
  Bytes(std::shared_ptr<Memory> memory, Range range) : memory_(std::move(memory)), range_(range) {}
  explicit Bytes(std::vector<std::byte> buffer);

  const std::shared_ptr<Memory>& memory() const { return memory_; }
  Range range() const { return range_; }
  std::int64_t size() const { return range_.size; }

  // These throw for bytes that are not there. A number from a file may be passed as it is.
  Bytes part(std::uint64_t offset, std::uint64_t size) const;
  Bytes from(std::uint64_t offset) const;
  void read(std::int64_t offset, std::span<std::byte> destination) const;

  // All of it, so the caller bounds the size first.
  std::string text() const;
  bool starts_with(std::string_view magic) const;

  // The same bytes, with words in that order. They start as little-endian.
  Bytes in_order(std::endian byte_order) const;

  // The tensor at the start, as `stored_view` takes it. `whole_tensor` also throws if any bytes are left
  // over.
  TensorView tensor(const Dtype& dtype, const Shape& shape, Order order = Order::C) const;
  TensorView whole_tensor(const Dtype& dtype, const Shape& shape) const;

  // Throws if `view`, which is in `memory()`, reaches out of these bytes.
  TensorView checked(TensorView view) const;

 private:
  std::shared_ptr<Memory> memory_;
  Range range_;
};

}  // namespace tensorloupe
