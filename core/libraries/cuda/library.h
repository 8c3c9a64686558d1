#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library cuda_library();

extern const DeviceRuntime kCudaDriver;

}  // namespace tensorloupe
