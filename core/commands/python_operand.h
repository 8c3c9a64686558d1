#pragma once

#include "core/adapters/python_object.h"
#include "core/commands/evaluator.h"

// Operands that start with "py:". Each function gives a PyObject, and runs no Python code to find it.
namespace tensorloupe {

// The head and the path, without the trailing subscripts.
Value follow_python_path(const Expression& expression, Evaluator& evaluator);

// An attribute, an item of a list or a tuple, or the value of a key in a dict.
Value python_step(const Value& object, const Postfix& step, Evaluator& evaluator);

// Whether a subscript is a string in quotes.
bool is_python_key(const Postfix& subscript);

}  // namespace tensorloupe
