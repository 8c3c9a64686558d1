#pragma once

#include "core/commands/evaluator.h"
#include "core/format/heading.h"

namespace tensorloupe {

// --shape, --dtype, --strides and --order.
std::span<const Option> view_options();

// Checks all that can be checked without the program.
void check_syntax(const Operand& operand);

// Finds the tensor that `operand` names, with its slices and view options applied. The view is opened.
Heading resolve(const Operand& operand, const Session& session, Evaluator& evaluator);

}  // namespace tensorloupe
