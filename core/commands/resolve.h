#pragma once

#include "core/commands/evaluator.h"
#include "core/format/heading.h"

namespace tensorloupe {

// --shape, --dtype, --strides, --order and --grad.
std::span<const Option> view_options();

// Checks all that can be checked without the program.
void check_syntax(const Operand& operand);

// Finds the tensor that `operand` names, with its slices and view options applied. The view is opened.
Heading resolve(const Operand& operand, const Session& session, Evaluator& evaluator);

// The same, where `operand` may also be a list of tensors, or be or hold an empty optional or the like.
// Each item goes to one of the two functions, in order. Returns whether it is a list.
bool resolve_each(const Operand& operand, const Session& session, Evaluator& evaluator,
                  const std::function<void(const Heading&)>& on_tensor,
                  const std::function<void(const Error&)>& on_empty);

}  // namespace tensorloupe
