#pragma once

#include "core/libraries/torch/device_calls.h"

namespace tensorloupe::torch {

// For --modules, at the function through which CPython calls any object that has a __call__.
Site module_site(Range code, DeviceCalls& devices);

}  // namespace tensorloupe::torch
