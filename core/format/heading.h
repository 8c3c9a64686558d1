#pragma once

#include <string>

#include "core/tensor/native.h"

namespace tensorloupe {

// What output says about a tensor, apart from its values.
struct Heading {
  std::string expression;
  std::string type_name;
  std::string device;
  TensorView view;
  Native native;
  std::string note;
  bool is_in_program = true;  // False for a file or a snapshot.
  std::optional<Error> gap;   // Why some of it cannot be read, where that was allowed.
};

// "float16[4, 96]"
std::string signature(std::string_view dtype_name, const Shape& shape);
std::string signature(const TensorView& view);

// "t float16[4, 96]"
std::string short_heading(const Heading& heading);

// "t: float16[4, 96] cpu, at::Tensor, contiguous, 768 B at 0x5555558a0000"
std::string heading_line(const Heading& heading);

// What its library calls it, such as "'q' = MUL_MAT(wq, x)". Empty if nothing.
std::string identity_text(const Native& native);

// "note: ...\n", or nothing.
std::string note_line(const Heading& heading);

Shape byte_strides(const TensorView& view);

// "[192, 2] bytes", or "packed".
std::string strides_text(const TensorView& view);

}  // namespace tensorloupe
