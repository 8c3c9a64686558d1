#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library armadillo_library();

std::span<const Adapter> armadillo_adapters();

}  // namespace tensorloupe
