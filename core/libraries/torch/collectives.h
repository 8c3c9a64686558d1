#pragma once

#include "core/libraries/torch/device_calls.h"

namespace tensorloupe::torch {

inline constexpr const char* kCollectivesMark = "_ZN4c10d";

// Where the process group of any backend starts a collective: Gloo, NCCL, MPI, or one in a package of its
// own.
void add_collectives(const LoadedCode& code, PlainTensors& plain, DeviceCalls& devices, Coverage& coverage);

}  // namespace tensorloupe::torch
