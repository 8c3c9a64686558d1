#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library boost_library();

std::span<const Adapter> multi_array_adapters();
std::span<const Adapter> ublas_adapters();

}  // namespace tensorloupe
