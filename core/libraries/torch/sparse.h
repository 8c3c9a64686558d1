#pragma once

#include "core/adapters/adapter.h"

namespace tensorloupe::torch {

// Of a layout such as "sparse_csr". `parts` are the indices and the values of sparse_coo; or else the
// compressed indices, the plain ones and the values.
TensorView sparse_tensor(std::string_view layout, const Shape& shape, const std::vector<TensorView>& parts);

// `impl` is an at::SparseTensorImpl, or with `is_compressed` an at::SparseCsrTensorImpl.
Tensor read_sparse(const Value& object, Address impl, bool is_compressed);

}  // namespace tensorloupe::torch
