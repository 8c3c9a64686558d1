#pragma once

#include "core/libraries/ggml/node.h"

namespace tensorloupe::ggml {

// A memory with the bytes of a tensor that owns them, at their addresses, on a backend other than the CPU's.
// Throws unless the debugger reads that, or the user has asked for a copy.
std::shared_ptr<Memory> backend_memory(const Node& owner, const std::string& backend);

}  // namespace tensorloupe::ggml
