#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library eigen_library();

std::span<const Adapter> eigen_dense_adapters();
std::span<const Adapter> eigen_tensor_adapters();

}  // namespace tensorloupe
