#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/passes.h"

// The look of Marian's TensorBase::debug(), which is these two parts and an empty line.
namespace tensorloupe {

// The line that describes the tensor and, unless it holds strings, the one with its measures.
std::string marian_header(const ResolvedTensor& resolved, const std::optional<RunningMeasures>& measures,
                          int precision);

std::string marian_rows(const EdgeItems& items, int precision);

}  // namespace tensorloupe
