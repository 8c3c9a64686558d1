#pragma once

#include <functional>

#include "core/tensor/tensor_view.h"

// Tensors of byte strings. An element is only a string's number, so slices work as on any other view.
namespace tensorloupe {

// Where the string of that number, counted in C order, is. It throws if the program's data is broken.
using StringLocator = std::function<Range(std::int64_t number)>;

TensorView string_view_of(std::shared_ptr<Memory> memory, const Shape& shape, StringLocator locate);

// The most strings whose places are worked out and kept.
inline constexpr std::int64_t kMaxListedStrings = 1 << 20;

// As in a TensorProto's tensor_content: a varint length for each string, and then all their bytes.
TensorView strings_after_lengths(const std::shared_ptr<Memory>& memory, Range content, const Shape& shape);

struct Text {
  std::string bytes;
  bool is_cut = false;
};

// Up to `limit` bytes of the string that `element`, a value of `view`, stands for.
Text read_string(const TensorView& view, const Scalar& element, std::int64_t limit);

}  // namespace tensorloupe
