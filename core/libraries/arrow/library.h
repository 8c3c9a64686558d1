#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library arrow_library();

std::span<const Adapter> arrow_adapters();

}  // namespace tensorloupe
