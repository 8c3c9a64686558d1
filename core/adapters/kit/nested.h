#pragma once

#include "core/adapters/kit/checked_tensor.h"

// Tensors whose rows are held one by one.
namespace tensorloupe {

// Of a container of containers of numbers, at any depth; absent for any other. Throws, and names the row, if
// it is ragged.
std::optional<Tensor> as_nested_tensor(const Sequence& rows);

// How many pointers lead from an object of this type to what they end in.
std::int64_t pointer_depth(TypePtr type, TypePtr* end = nullptr);

// `first` is the first of `shape[0]` pointers. Each level of pointers takes one axis, and the rest are
// contiguous.
TensorView behind_row_pointers(const Value& first, const Dtype& dtype, const Shape& shape);

}  // namespace tensorloupe
