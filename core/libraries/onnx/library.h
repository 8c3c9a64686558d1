#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library onnx_library();

std::span<const Adapter> onnx_adapters();
extern const Format kOnnxFormat;

}  // namespace tensorloupe
