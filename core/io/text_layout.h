#pragma once

#include <string>

#include "core/io/text_fields.h"
#include "core/io/text_windows.h"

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
  bool has_fractions = false;       // As a guess of the dtype.

  // For each window, the number of its first line, and how many rows come before it.
  std::vector<std::pair<std::int64_t, std::int64_t>> windows;

  std::int64_t columns() const { return static_cast<std::int64_t>(end_column - first_column); }
};

// Throws unless each line from the first to the last has those columns.
Layout layout_of(const TextWindows& text);

}  // namespace tensorloupe::text_table
