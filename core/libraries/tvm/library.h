#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library tvm_library();

std::span<const Adapter> tvm_adapters();

}  // namespace tensorloupe
