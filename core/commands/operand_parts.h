#pragma once

#include "core/commands/evaluator.h"
#include "core/tensor/slice.h"
#include "core/tensor/view_options.h"

// The parts of an operand that hold integer expressions.
namespace tensorloupe {

// `text` is what stands between two brackets.
std::vector<Index> evaluate_indices(std::string_view text, Evaluator& evaluator);

// --dtype and --order alone, which need no program.
ViewOptions literal_view_options(const Arguments& arguments);
ViewOptions evaluate_view_options(const Arguments& arguments, Evaluator& evaluator);

}  // namespace tensorloupe
