#pragma once

#include "core/operand/traversal.h"

// Operands that name something in the program. One that is valid C++ keeps the meaning that the compiler
// gives it.
namespace tensorloupe {

// Brackets bind more tightly than a cast or an operator, so the head of `(float*)&bytes[4][:2]` takes `[4]`.
// Those that C++ would not accept there are left to apply to the whole head, as in `(float*)opaque[1]`.
AccessPath with_subscripts_bound(const Operand& operand, const OpenContext& context);

Found from_program(Traversal& walk, const Operand& operand, const OpenContext& context);

}  // namespace tensorloupe
