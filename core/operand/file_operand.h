#pragma once

#include "core/operand/traversal.h"

// Operands that start with "file:".
namespace tensorloupe {

// Of all before the subscripts.
Location location_of(const AccessPath& path);

// Whether it names a file or a folder, and no entry, slice or formula.
bool is_whole_file(const Operand& operand);

// What the file does not say comes from the options, or else from `like`, which may be null.
Tensor from_file(Traversal& walk, ReadOptions options, const TensorView* like, const OpenContext& context);

}  // namespace tensorloupe
