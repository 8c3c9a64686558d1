#pragma once

#include <string>

#include "core/io/text_fields.h"

namespace tensorloupe::text_table {

// Which lines and columns of a table have its numbers.
struct Layout {
  char separator = ',';
  std::int64_t first_line = 0;
  std::int64_t last_line = 0;
  std::int64_t rows = 0;
  std::size_t first_column = 0;  // Those before it are an index.
  std::size_t end_column = 0;
  std::vector<std::string> notes;
  std::vector<std::string> unread;  // What is left out, and may stand for NaNs.

  std::int64_t columns() const { return static_cast<std::int64_t>(end_column - first_column); }
};

// Throws unless each line from the first to the last has those columns.
Layout layout_of(std::string_view text);

}  // namespace tensorloupe::text_table
