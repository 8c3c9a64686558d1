#pragma once

#include "core/format/error_measures.h"
#include "core/format/json_parts.h"

// How the error against a reference grows.
namespace tensorloupe::hunt {

// One output beside its record.
struct ErrorRow {
  std::int64_t index;
  std::string op;
  std::string name;  // Its own, or the user's line.
  bool is_close = false;
  bool is_identical = false;
  ErrorMeasures error;
  std::int64_t output = 0;
  std::int64_t record = 0;  // Its partner's position in the reference.
};

std::string error_table(std::span<const ErrorRow> rows);

// At most `most` rows: all, or those at which the error has reached a new height.
std::vector<ErrorRow> growth_of(const std::vector<ErrorRow>& rows, std::size_t most);

json::Json rows_json(const std::vector<ErrorRow>& rows);

}  // namespace tensorloupe::hunt
