#pragma once

#include "core/format/json_parts.h"
#include "core/hunt/judge/verdict.h"

// How the error against a reference grows.
namespace tensorloupe::hunt {

std::string error_table(std::span<const ErrorRow> rows);

// At most `most` rows: all, or those at which the error has reached a new height.
std::vector<ErrorRow> growth_of(std::span<const ErrorRow> rows, std::size_t most);

json::Json rows_json(std::span<const ErrorRow> rows);

}  // namespace tensorloupe::hunt
