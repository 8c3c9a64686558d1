#pragma once

#include "core/operand/open_context.h"

namespace tensorloupe {

// Two tensors that are compared or copied. The second may be a path without "file:". It has no options of its
// own, and takes those of the first only if it has no shape.
struct OperandPair {
  Operand first;
  std::string second;
};

std::pair<ResolvedTensor, ResolvedTensor> resolve_pair(const OperandPair& pair, const OpenContext& context);

}  // namespace tensorloupe
