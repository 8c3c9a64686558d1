#pragma once

#include "core/session/context.h"

namespace tensorloupe {

// A number about a tensor, for a debugger's own expressions: $tensor_nans(t).
struct TensorFunction {
  std::string_view name;
  std::string_view help;

  // Returns an integer or a double.
  Scalar (*run)(const TensorView& view, std::span<const std::int64_t> indices, Job& job);
};

std::span<const TensorFunction> all_functions();

Scalar call_function(std::string_view name, const Operand& operand, std::span<const std::int64_t> indices,
                     const Context& context);

}  // namespace tensorloupe
