#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library tensorflow_library();

std::span<const Adapter> tensor_proto_adapters();
std::span<const Adapter> tensorflow_adapters();
extern const Format kTensorFlowFormat;

}  // namespace tensorloupe
