#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library openvino_library();

std::span<const Adapter> openvino_adapters();

}  // namespace tensorloupe
