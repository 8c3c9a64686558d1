#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library standard_library();

std::span<const Adapter> std_container_adapters();
std::span<const Adapter> std_wrapper_adapters();
std::span<const Adapter> mdspan_adapters();

}  // namespace tensorloupe
