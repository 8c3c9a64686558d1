#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library armadillo_library();

extern const Format kArmadilloFormat;

std::span<const Adapter> armadillo_adapters();

}  // namespace tensorloupe
