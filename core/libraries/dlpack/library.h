#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library dlpack_library();

std::span<const Adapter> dlpack_adapters();

}  // namespace tensorloupe
