#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library eigen_library();

std::span<const Adapter> eigen_dense_adapters();
std::span<const Adapter> eigen_tensor_adapters();
std::span<const Adapter> eigen_sparse_adapters();

// A Map or a Ref of the SparseMatrix that `plain` names.
Reading read_eigen_sparse_view(const Value& view, std::string_view plain);

}  // namespace tensorloupe
