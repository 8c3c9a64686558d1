#pragma once

#include "core/operand/traversal.h"

// From an object of the program to the tensor that it is, holds or points to. It takes subscripts on the way.
namespace tensorloupe {

Found from_value(Traversal& walk, const Value& value);
Found from_item(Traversal& walk, const List& list, std::int64_t index);
std::int64_t next_list_index(Traversal& walk, const List& list);

// Behind a pointer to small vectors, --shape may reach over many of them.
std::optional<Tensor> from_consecutive(Traversal& walk, const Value& first);

// A parameter `float rows[][4]` is a pointer to its first row, and --shape tells how many there are.
bool is_array_to_reshape(const Traversal& walk, const TypePtr& pointee);

}  // namespace tensorloupe
