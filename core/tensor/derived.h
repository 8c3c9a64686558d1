#pragma once

#include <functional>

#include "core/tensor/tensor_view.h"

// Views whose values are not the program's bytes at some strides.
namespace tensorloupe {

// Turns stored elements, in the host's byte order, into as many values. `first` is the place of the first,
// counted in elements from the lowest address of the stored view. Any thread may call it.
using Transform =
    std::function<void(std::span<const std::byte> stored, std::int64_t first, std::byte* values)>;

// `stored` with each element put through `transform`. Its strides are whole elements.
TensorView transformed(const TensorView& stored, const Dtype& dtype, Encoding encoding, Transform transform);

// The tensor whose elements, in C order, are those of equally long rows that lie apart.
TensorView joined_rows(const std::shared_ptr<Memory>& memory, std::vector<Address> rows, const Dtype& dtype,
                       const Shape& shape);

// With a new last axis: the elements that lie at `places`, in bytes, from each element of `firsts`.
TensorView with_neighbours(const TensorView& firsts, const Shape& places);

// Presents bits, the lowest of each word first, as one byte each from DecodedMemory::kStart on.
std::shared_ptr<Memory> bit_memory(std::shared_ptr<Memory> words, Address first_word, std::int64_t word_size);

// `count` items of `item_size` bytes from `first` on. An item that is wider than its element is an integer,
// whose low bytes are the element.
struct ItemList {
  Address first;
  std::int64_t count = 0;
  std::int64_t item_size = 0;
};

// The tensor that the list fills in C order. A short list repeats its last item, and an empty one means
// zeros.
TensorView padded_view(const std::shared_ptr<Memory>& memory, ItemList list, const Dtype& dtype,
                       const Shape& shape);

}  // namespace tensorloupe
