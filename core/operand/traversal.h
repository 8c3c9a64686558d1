#pragma once

#include <span>

#include "core/adapters/kit/checked_tensor.h"
#include "core/operand/open_context.h"
#include "core/operand/operand_parts.h"

namespace tensorloupe {

// Where an operand leads.
using Found = std::variant<Tensor, List>;

// How far an operand has been read. First it leads through objects, as C++ would; from the first tensor or
// bare pointer on, the remaining subscripts are NumPy's.
struct Traversal {
  Evaluator& evaluator;
  const AccessPath& path;
  Part part;
  bool takes_numbers = false;  // As tensors of rank 0.

  // What is still to be applied.
  std::span<const Expr* const> subscripts = path.subscripts;
  ViewOptions options;

  const Expr* reached = path.object;
  std::string type_name;
  bool is_bare = false;  // The data had no shape of its own.
  bool is_in_program = true;

  bool next_is_single_index() const { return !subscripts.empty() && subscripts.front()->is_single_index(); }
  const Expr& next_subscript() {
    reached = subscripts.front();
    subscripts = subscripts.subspan(1);
    return *reached;
  }
  std::vector<Index> next_indices() { return evaluate_indices(next_subscript(), evaluator); }
  Value element_of(const auto& value_or_row) { return evaluator.element(value_or_row, next_subscript()); }

  // For a tensor that is no object of a library.
  void ends_in(std::string type, bool in_program) {
    if (part == Part::Gradient) throw no_gradient();
    type_name = std::move(type);
    is_in_program = in_program;
  }
};

}  // namespace tensorloupe
