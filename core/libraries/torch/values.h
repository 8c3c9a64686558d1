#pragma once

#include "core/libraries/torch/header.h"

// libtorch's tensors whose memory does not hold their values as they are.
namespace tensorloupe::torch {

TensorView with_signs(const TensorView& stored, bool is_conjugate, bool is_negative);

// `stored` holds the integers of the quantized tensor at `impl`.
Tensor dequantized(const Value& object, Address impl, const Header& header, const TensorView& stored);

}  // namespace tensorloupe::torch
