#pragma once

#include "core/libraries/torch/device_calls.h"

namespace tensorloupe::torch {

// The operators that give no floats, and through which a bad value leaves those that do: as a Python number,
// as an index, as a truth value, or as the loss.
void add_readers(const LoadedCode& code, PlainTensors& plain, Training& training, DeviceCalls& devices,
                 Coverage& coverage);

}  // namespace tensorloupe::torch
