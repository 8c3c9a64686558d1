#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library onnxruntime_library();

std::span<const Adapter> onnxruntime_adapters();
std::unique_ptr<OperationFinder> onnxruntime_operation_finder();

}  // namespace tensorloupe
