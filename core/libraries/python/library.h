#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library python_library();

std::span<const Adapter> python_adapters();
std::vector<PythonClass> python_buffer_classes();

}  // namespace tensorloupe
