#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library std_simd_library();

std::span<const Adapter> std_simd_adapters();

}  // namespace tensorloupe
