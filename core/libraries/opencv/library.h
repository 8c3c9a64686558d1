#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library opencv_library();

std::span<const Adapter> opencv_adapters();

}  // namespace tensorloupe
