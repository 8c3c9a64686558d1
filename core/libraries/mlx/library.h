#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library mlx_library();

std::span<const Adapter> mlx_adapters();

extern const schemes::Layout kMlxWeights;

}  // namespace tensorloupe
