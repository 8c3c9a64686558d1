#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library halide_library();

std::span<const Adapter> halide_adapters();

}  // namespace tensorloupe
