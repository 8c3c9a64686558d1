#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library highway_simd_library();

std::span<const Adapter> highway_adapters();

}  // namespace tensorloupe
