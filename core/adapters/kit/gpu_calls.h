#pragma once

#include "core/target/device/program_calls.h"

// What the runtimes of GPUs have in common, down to the numbers of their errors.
namespace tensorloupe {

// Waiting for a GPU would end the capture of a graph, and no runtime tells whether there is one. So this asks
// about each stream that it can find, and throws if one is capturing. `is_capturing` is the name of
// `int f(void* stream, int* status)`, and a stream is a pointer to `stream_class`.
void refuse_capture(ProgramCalls& calls, const std::string& is_capturing, std::string_view stream_class);

// Each result is an int, and 0 for success.
void require_gpu_success(std::string_view runtime, std::span<const std::uint64_t> results);

}  // namespace tensorloupe
