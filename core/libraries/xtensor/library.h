#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library xtensor_library();

std::span<const Adapter> xtensor_adapters();

}  // namespace tensorloupe
