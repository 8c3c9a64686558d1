#pragma once

#include "core/tensor/tensor_view.h"

// Other views of the same elements. No function here checks its arguments, unless it says so.
namespace tensorloupe {

// Axis i of the result is axis `order[i]`, as in numpy.transpose.
TensorView permuted(const TensorView& view, const Shape& order);

// With the last two axes swapped.
TensorView transpose_of(const TensorView& view);

TensorView narrowed(const TensorView& view, std::int64_t axis, std::int64_t start, std::int64_t length);
TensorView flipped(const TensorView& view, std::int64_t axis);

// Of a view that is contiguous in C order.
TensorView reshaped(const TensorView& view, const Shape& shape);

// With axes of length 1 in front.
TensorView with_rank(const TensorView& view, std::int64_t rank);

// The view in `shape`, if that takes no more than adding and dropping axes of length 1.
std::optional<TensorView> with_unit_axes(const TensorView& view, const Shape& shape);

// Whether two elements share a byte. For many elements at interleaved strides it errs towards true.
bool may_overlap(const TensorView& view);

// Of the element at `index` in C order.
Address address_of(const TensorView& view, std::int64_t index);

// With no broadcast axis longer than `length`. In C order, the first `length` elements of any kind stay.
TensorView with_short_broadcasts(const TensorView& view, std::int64_t length);

}  // namespace tensorloupe
