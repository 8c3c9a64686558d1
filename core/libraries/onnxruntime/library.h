#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library onnxruntime_library();

std::span<const Adapter> onnxruntime_adapters();

}  // namespace tensorloupe
