#pragma once

#include "core/operand/traversal.h"

// Operands that start with "py:". No Python code runs to find them.
namespace tensorloupe {

Found from_python(Traversal& walk);

// The PyObject that a path such as `py:batch["x"]` or `self.n` leads to.
Value python_object(const Expr& tree, Evaluator& evaluator);

// The int that it leads to. Absent if Python has no variable of its first name.
std::optional<std::int64_t> python_integer(const Expr& tree, Evaluator& evaluator);

}  // namespace tensorloupe
