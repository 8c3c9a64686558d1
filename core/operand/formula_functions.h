#pragma once

#include "core/operand/open_context.h"

// The arguments of the functions in a formula.
namespace tensorloupe {

// Of view(). `of_files` has the command's --format and --raw.
OperandOptions view_arguments(const Expr& call, const OperandOptions& of_files);

// A text for view() that stands for the operand with its options, and can be a part of a formula.
std::string as_view_call(const Operand& operand);

// Any other function. The views are its first and its last tensor.
TensorView call_formula_function(const Expr& call, const TensorView& first, const TensorView& last,
                                 const OpenContext& context);

// The values of a tensor in a block-scaled format, by that format's name. Absent for any other name.
std::optional<TensorView> block_scaled(std::string_view format, const TensorView& elements,
                                       const TensorView& scales);

}  // namespace tensorloupe
