#pragma once

#include "core/operand/leaf_sorts.h"
#include "core/syntax/formula.h"

// The typing pass: which of an operand's operators and functions are ours. docs/expressions.md has the rules.
// Types decide, and nothing in the program is called to learn them.
namespace tensorloupe {

// One step of ours. Whatever is the debugger's has become a leaf.
struct Step {
  const Expr* formula;
  Form kind;
  Sort sort = Sort::Unknown;  // A number has no tensor in it, so its integers divide as in C.
  std::vector<Step> operands;
};

struct Plan {
  std::optional<Step> root;  // Absent if all of it is the debugger's.
  std::string advice;        // Then, for a user who may have expected otherwise.
};

// A file's path or a Python attribute may look like a formula: `file:a - b.npy`, `py:config.T`.
struct NameLookup {
  bool is_found = false;
  std::optional<Error> failure;  // If it could have been one.
};
NameLookup look_up_name(const AccessPath& path, ReadOptions options, const OpenContext& context);

// The operand has a formula, and must outlive the plan.
Plan plan_of(const Operand& operand, const OpenContext& context);

// Opens one leaf, for which a plain number is a tensor of rank 0.
using LeafOpener = std::function<ResolvedTensor(const Operand& leaf)>;

// Opens the leaves of a plan, and applies its steps. Only a reduction over a whole tensor reads any now.
ResolvedTensor result_of(const Step& root, const Operand& operand, const OpenContext& context,
                         const LeafOpener& open_leaf);

}  // namespace tensorloupe
