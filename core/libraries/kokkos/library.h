#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library kokkos_library();

std::span<const Adapter> kokkos_adapters();

}  // namespace tensorloupe
