#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library torch_library();

std::span<const Adapter> torch_adapters();
std::span<const Adapter> torch_holder_adapters();
std::span<const Adapter> torch_module_adapters();
ModelClass torch_module_class();
extern const Format kTorchFormat;
PythonClass torch_python_class();
std::unique_ptr<OperationFinder> torch_operation_finder();

}  // namespace tensorloupe
