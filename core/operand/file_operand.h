#pragma once

#include "core/adapters/adapter.h"
#include "core/files/file_formats.h"
#include "core/operand/operand.h"

// Operands that start with "file:".
namespace tensorloupe {

// `head` is the operand without its subscripts.
Location location_of(std::string_view head);

// Whether it names a file or a folder, and no entry, slice or formula.
bool is_whole_file(const Operand& operand);

struct FileTensor {
  Tensor tensor;
  std::string type_name;
  bool is_raw = false;  // It has then used up the options.
};

// What the file does not say comes from `options`, or else from `like`, which may be null.
FileTensor open_file_operand(std::string_view head, const Format* format, const ViewOptions& options,
                             const TensorView* like, Job& job);

}  // namespace tensorloupe
