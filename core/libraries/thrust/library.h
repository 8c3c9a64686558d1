#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library thrust_library();

std::span<const Adapter> thrust_adapters();

}  // namespace tensorloupe
