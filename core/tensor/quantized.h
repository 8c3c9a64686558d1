#pragma once

#include "core/tensor/tensor_view.h"

// Elements of a block format. A view of them goes through a memory that gives each as a float32.
namespace tensorloupe {

// A view of `dtype` in the blocks from `address` on. The strides of `axes` are those of the float32 values.
TensorView quantized_view(const std::shared_ptr<Memory>& memory, Address address, const Dtype& dtype,
                          Axes axes);

// `bytes` is a view of single bytes. Its last axis must be contiguous, and hold whole blocks.
TensorView dequantized(const TensorView& bytes, const Dtype& dtype);

// The reverse: the uint8 view of the blocks. Absent unless the last axis of a quantized view covers whole
// ones.
std::optional<TensorView> block_bytes(const TensorView& view);

// The axes once each group of elements in a row has turned from one size into another. Absent unless the rows
// consist of whole groups.
std::optional<Axes> resized_groups(Axes axes, Axis from, Axis to);

}  // namespace tensorloupe
