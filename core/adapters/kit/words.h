#pragma once

#include "core/adapters/kit/checked_tensor.h"

namespace tensorloupe {

// A part of `owner` whose layout we know in 64-bit words, so that the debug info need not describe it.
class Words {
 public:
  static constexpr std::int64_t kBytes = 8;

  // The owner itself. Throws in a program that is not 64-bit.
  explicit Words(const Value& owner);

  const Value& owner() const { return owner_; }
  Address address(std::int64_t word = 0) const { return start_ + (word * kBytes); }

  // `size` bytes, from `byte_offset` in the word on.
  std::int64_t integer(std::int64_t word, std::int64_t size = kBytes, std::int64_t byte_offset = 0) const {
    return memory_->read_signed(address(word) + byte_offset, size);
  }
  Address pointer(std::int64_t word) const { return memory_->read_pointer(address(word)); }

  Words from(std::int64_t word) const { return {owner_, memory_, address(word)}; }
  Words behind(std::int64_t word) const { return {owner_, owner_.program(), pointer(word)}; }

  // What a handle points to. Throws if that is null.
  Words held(std::int64_t word) const;

  // Mangled, and empty unless it is a polymorphic object.
  std::string class_name() const;

  // Of a std::vector, or any three pointers to a start, an end and the end of a capacity.
  std::int64_t vector_length(std::int64_t word, std::int64_t item_size) const;
  Shape vector_shape(std::int64_t word, std::int64_t item_size = kBytes) const;

  // For an object that contradicts the layouts that we know.
  Error misfit() const;

 private:
  Words(Value owner, std::shared_ptr<Memory> memory, Address start)
      : owner_(std::move(owner)), memory_(std::move(memory)), start_(start) {}

  Value owner_;
  std::shared_ptr<Memory> memory_;
  Address start_;
};

// For a handle to nothing.
Error holds_nothing();

// For a library whose indices need not start at 0, as ours do.
void note_first_index(Tensor& tensor, const Shape& first);

}  // namespace tensorloupe
