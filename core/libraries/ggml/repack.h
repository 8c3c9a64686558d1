#pragma once

#include "core/libraries/ggml/node.h"

namespace tensorloupe::ggml {

// For a tensor that owns its memory, and whose `extra` is set: a memory with its bytes, at their addresses,
// as they were before its backend repacked them. Throws unless that is one of the CPU backend's known ways.
std::shared_ptr<Memory> before_repacking(const Node& owner, const Dtype& dtype);

}  // namespace tensorloupe::ggml
