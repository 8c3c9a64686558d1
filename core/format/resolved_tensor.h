#pragma once

#include <string>

#include "core/tensor/annotations.h"
#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// A tensor that is open for reading, with all that output says about it. Live tensors, files and snapshots
// are alike.
struct ResolvedTensor {
  std::string expression;
  std::string type_name;
  std::string device;
  TensorView view;
  Annotations annotations;
  std::string note;
  bool is_in_program = true;  // False for a file or a snapshot.
  std::optional<Error> gap;   // Why some of it cannot be read, where that was allowed.
};

// "float16[4, 96]"
std::string signature(std::string_view dtype_name, const Shape& shape);
std::string signature(const TensorView& view);

// "t float16[4, 96]"
std::string short_title(const ResolvedTensor& resolved);

// "t: float16[4, 96] cpu, at::Tensor, contiguous, 768 B at 0x5555558a0000"
std::string title_line(const ResolvedTensor& resolved);

// What its library calls it, such as "'q' = MUL_MAT(wq, x)". Empty if nothing.
std::string identity_text(const Annotations& annotations);

// "note: ...\n", or nothing.
std::string note_line(const ResolvedTensor& resolved);

// "[192, 2] bytes", or "packed".
std::string strides_text(const TensorView& view);

}  // namespace tensorloupe
