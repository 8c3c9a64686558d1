#pragma once

#include "core/target/device/program_calls.h"

namespace tensorloupe {

// Waiting for a GPU would end the capture of a graph, and no runtime tells whether there is one. So this asks
// about each stream that it can find, and throws if one is capturing. `is_capturing` is the name of
// `int f(void* stream, int* status)`.
void refuse_capture(ProgramCalls& calls, const std::string& is_capturing);

}  // namespace tensorloupe
