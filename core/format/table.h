#pragma once

#include "core/scan/statistics/tally.h"

namespace tensorloupe {

using TableRow = std::vector<std::string>;

// Indented lines, with two spaces between columns. The first `left_columns` are set to the left, and the
// others to the right. A row's last cell is set free, without widening its column, if the row is not as long
// as the first.
std::string aligned(const std::vector<TableRow>& rows, std::size_t left_columns);

// The same, a row at a time, in little more memory than the text takes. Here every row's last cell is set
// free, and may be empty.
class Table {
 public:
  explicit Table(std::size_t left_columns) : left_columns_(left_columns) {}

  // No cell has a tab or a newline.
  void add(const TableRow& row);
  std::string text() const;

 private:
  std::size_t left_columns_;
  std::vector<std::size_t> widths_;
  std::string cells_;
};

// A row for `aligned` as one for a `Table`.
TableRow with_free_cell(TableRow row, std::size_t column_count);

// A row for each, with its index and its value.
std::string element_rows(const std::vector<Element>& elements, const Shape& shape, int precision);

// min, max, mean and std; or a dash for each if no value is finite.
TableRow measure_cells(const Dtype& dtype, const Tally& tally, int precision);

}  // namespace tensorloupe
