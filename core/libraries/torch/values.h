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

// Of a layout such as "sparse_csr". `parts` are the indices and the values of sparse_coo; or else the
// compressed indices, the plain ones and the values.
TensorView sparse_tensor(std::string_view layout, const Shape& shape, const std::vector<TensorView>& parts);

// `impl` is an at::SparseTensorImpl, or with `is_compressed` an at::SparseCsrTensorImpl.
Tensor read_sparse(const Value& object, Address impl, bool is_compressed);

// `impl` is an at::OpaqueTensorImpl.
Tensor read_opaque(const Value& object, Address impl);

}  // namespace tensorloupe::torch
