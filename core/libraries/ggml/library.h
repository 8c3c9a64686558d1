#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library ggml_library();

std::span<const Adapter> ggml_adapters();
extern const Format kGgufFormat;
std::unique_ptr<OperationFinder> ggml_operation_finder();

}  // namespace tensorloupe
