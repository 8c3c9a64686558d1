#pragma once

#include "core/operand/found_tensors.h"
#include "core/operand/traversal.h"

// Operands that start with "py:". No Python code runs to find them.
namespace tensorloupe {

Found from_python(Traversal& walk);

// The PyObject that a path such as `py:batch["x"]` or `self.n` leads to.
Value python_object(const Expr& tree, Evaluator& evaluator);

// The int that it leads to. Absent if Python has no variable of its first name.
std::optional<std::int64_t> python_integer(const Expr& tree, Evaluator& evaluator);

// Lists the tensors of a Python program, by names that start with "py:".

// Those under an object, which `path` names.
void search_python_object(const Value& object, const std::string& path, const OpenContext& context,
                          FoundTensors& found);

// Those in the frame that `py:NAME` looks in first; or in all the user's own frames of the selected thread.
// There may be none.
enum class PythonFrames : std::uint8_t { Nearest, Users };
void search_python_frames(PythonFrames which, const OpenContext& context, FoundTensors& found);

}  // namespace tensorloupe
