#pragma once

#include "core/operand/traversal.h"

// Numbers with no shape of their own. The view options come first, and are then used up.
namespace tensorloupe {

// `pointee` is null for a mere address.
Tensor from_data(Traversal& walk, const std::shared_ptr<Memory>& memory, Address address,
                 const TypePtr& pointee);

// Whether --shape reaches through the pointers that start at `first`.
bool holds_row_pointers(const Traversal& walk, const Value& first);
Tensor from_row_pointers(Traversal& walk, const Value& first, std::optional<std::int64_t> row_count);

}  // namespace tensorloupe
