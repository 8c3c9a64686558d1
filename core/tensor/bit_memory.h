#pragma once

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// Presents bits, the lowest of each word first, as one byte each from DecodedMemory::kStart on.
std::shared_ptr<Memory> bit_memory(std::shared_ptr<Memory> words, Address first_word, std::int64_t word_size);

}  // namespace tensorloupe
