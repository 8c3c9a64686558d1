#pragma once

#include "core/libraries/ggml/node.h"

namespace tensorloupe::ggml {

// For a tensor whose backend has no symbols: its name as `Node::backend` has it, from the name of its file.
// Empty if the host can read the tensor, which spares the search, or if no such file has its functions.
std::string stripped_backend(const Node& owner);

// A memory with the bytes of a tensor that owns them, at their addresses, on a backend other than the CPU's.
// Throws unless the debugger reads that, or the user has asked for a copy.
std::shared_ptr<Memory> backend_memory(const Node& owner, const std::string& backend);

}  // namespace tensorloupe::ggml
