#pragma once

#include "core/cpython/object.h"
#include "core/operand/evaluator.h"

// Operands that start with "py:". Each function gives a PyObject, and runs no Python code to find it.
namespace tensorloupe {

struct PythonPlace {
  Value object;
  bool is_gradient = false;  // The path ends with .grad, and `object` is the tensor before that.
  std::string note;          // Which scope has the head, unless it is the innermost.
};

// The head and the path, without the trailing subscripts.
PythonPlace follow_python_path(const Expression& expression, Evaluator& evaluator);

// An attribute, an item of a list or a tuple, or the value of a key in a dict.
Value python_step(const Value& object, const Postfix& step, Evaluator& evaluator);

// Whether the subscript is one for `python_step`, and not for a tensor.
bool takes_python_subscript(const Value& object, const Postfix& subscript);

// The int that a path such as `self.n` leads to. Absent if Python has no variable of its first name.
std::optional<std::int64_t> python_integer(std::string_view text, Evaluator& evaluator);

}  // namespace tensorloupe
