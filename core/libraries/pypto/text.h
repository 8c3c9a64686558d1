#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/engine/edge_items.h"

// The look of PyPTO's LogicalTensorData::ToString().
namespace tensorloupe {

// "<4x8xFP32/3x8xFP32>": the tile, and then its valid part.
std::string pypto_type(const ResolvedTensor& resolved);

// The nested lists under that line. `precision` counts significant digits.
std::string pypto_values(const EdgeItems& items, int precision, std::int64_t line_width);

}  // namespace tensorloupe
