#pragma once

#include <variant>

#include "core/operand/evaluator.h"

namespace tensorloupe {

// What to hand the debugger for a tree, so that it means what it does here, and no operator is called for it.
// - Each index becomes a number. To a debugger, `dims[-1]` is what lies before the first element.
// - An element of a container is replaced by its address: the program may have no operator[] to call.
// - A pointer or an integer of an object in registers is replaced by its value.
// Where that leaves nothing to ask, as in `(*owner)` or `(v[1].w)`, this is the value itself.
std::variant<std::string, Value> debugger_text(const Expr& tree, Evaluator& evaluator);

// The type that a C cast such as `(float*)` names, if that is a pointer.
TypePtr pointer_type_in(const Expr& parentheses, Debugger& debugger);

}  // namespace tensorloupe
