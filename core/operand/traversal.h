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

// Operands that name something in the program. One that is valid C++ keeps the meaning that the compiler
// gives it.

// Brackets bind more tightly than a cast or an operator, so the head of `(float*)&bytes[4][:2]` takes `[4]`.
// Those that C++ would not accept there are left to apply to the whole head, as in `(float*)opaque[1]`.
AccessPath with_subscripts_bound(const Operand& operand, const OpenContext& context);

Found from_program(Traversal& walk, const Operand& operand, const OpenContext& context);

// Numbers with no shape of their own. The view options come first, and are then used up.

// `pointee` is null for a mere address.
Tensor from_data(Traversal& walk, const std::shared_ptr<Memory>& memory, Address address,
                 const TypePtr& pointee);

// For a struct that the walk has reached: "name a tensor inside it, as in cloud.points". Absent if it has
// none.
std::optional<std::string> way_inside(const Traversal& walk, const TypePtr& record, std::string_view dot);

// Whether --shape reaches through the pointers that start at `first`.
bool holds_row_pointers(const Traversal& walk, const Value& first);
Tensor from_row_pointers(Traversal& walk, const Value& first, std::optional<std::int64_t> row_count);

// From an object of the program to the tensor that it is, holds or points to. It takes subscripts on the way.

Found from_value(Traversal& walk, const Value& value);
Found from_item(Traversal& walk, const List& list, std::int64_t index);
std::int64_t next_list_index(Traversal& walk, const List& list);

// Behind a pointer to small vectors, --shape may reach over many of them.
std::optional<Tensor> from_consecutive(Traversal& walk, const Value& first);

// A parameter `float rows[][4]` is a pointer to its first row, and --shape tells how many there are.
bool is_array_to_reshape(const Traversal& walk, const TypePtr& pointee);

}  // namespace tensorloupe
