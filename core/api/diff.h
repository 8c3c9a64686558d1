#pragma once

#include "core/operand/resolve.h"
#include "core/scan/comparison/diagnosis.h"
#include "core/session/context.h"

namespace tensorloupe {

struct DiffRequest {
  OperandPair operands;  // The second is the reference.
  ToleranceOptions tolerance;
};

struct DiffResult {
  ResolvedTensor tensor;
  ResolvedTensor reference;
  Diagnosis diagnosis;
};

// Mismatches are a result. Shapes that no transpose makes equal are an error.
DiffResult diff(const DiffRequest& request, const Context& context);

}  // namespace tensorloupe
