#pragma once

#include "core/libraries/torch/header.h"

// libtorch's tensors whose memory does not hold their values as they are.
namespace tensorloupe::torch {

TensorView with_signs(const TensorView& stored, bool is_conjugate, bool is_negative);

// With one scale and zero point; or for a dense view, with one for each index of `axis`.
TensorView dequantized(const TensorView& stored, const std::vector<double>& scales,
                       const std::vector<double>& zero_points, std::optional<std::int64_t> axis);

// `stored` holds the integers of the quantized tensor at `impl`.
Tensor dequantized(const Value& object, Address impl, const Header& header, const TensorView& stored);

}  // namespace tensorloupe::torch
