#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library jax_library();

std::vector<PythonClass> jax_python_classes();
std::unique_ptr<OperationFinder> jax_operation_finder();

}  // namespace tensorloupe
