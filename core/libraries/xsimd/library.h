#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library xsimd_library();

std::span<const Adapter> xsimd_adapters();

}  // namespace tensorloupe
