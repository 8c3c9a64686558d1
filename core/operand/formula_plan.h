#pragma once

#include "core/operand/open_context.h"

// Which of an operand's operators and functions are ours. docs/expressions.md has the rules. Types decide,
// and nothing in the program is called to learn them.
namespace tensorloupe {

// One step of ours. Whatever is the debugger's has become a leaf.
struct Step {
  const Formula* formula;
  Formula::Kind kind;
  bool is_number = false;  // There is no tensor in it, so integers divide as in C.
  std::vector<Step> operands;
};

struct Plan {
  std::optional<Step> root;  // Absent if all of it is the debugger's.
  std::string advice;        // Then, for a user who may have expected otherwise.
};

// The operand has a formula, and must outlive the plan.
Plan plan_of(const Operand& operand, const OpenContext& context);

}  // namespace tensorloupe
