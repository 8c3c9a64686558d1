#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library onednn_library();

std::span<const Adapter> onednn_adapters();

}  // namespace tensorloupe
