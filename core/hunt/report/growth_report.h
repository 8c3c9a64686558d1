#pragma once

#include "core/format/json_parts.h"
#include "core/hunt/judge/growth.h"
#include "core/hunt/judge/ranges.h"

// How large a model's values are: over its steps, and under --ranges.
namespace tensorloupe::hunt {

// Empty unless something has grown.
std::vector<std::string> growth_lines(const Growth& growth, int precision);

// The keys `history`, `grew` and `timeline`.
json::Json growth_json(const Growth& growth);

// Whole lines.
std::string ranges_text(std::span<const RangeRow> rows);
json::Json ranges_json(std::span<const RangeRow> rows);

}  // namespace tensorloupe::hunt
