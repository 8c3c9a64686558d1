#include "core/format/table.h"

#include <fmt/core.h>

#include "core/base/cancellation.h"
#include "core/format/number.h"

namespace tensorloupe {

void Table::add(const TableRow& row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (std::size_t i = 0; i + 1 < row.size(); ++i) {
    widths_[i] = std::max(widths_[i], row[i].size());
    cells_.append(row[i]) += '\t';
  }
  cells_.append(row.back()) += '\n';
}

std::string Table::text() const {
  std::string text;
  for (std::size_t at = 0, column = 0; at < cells_.size();) {
    const std::size_t end = cells_.find_first_of("\t\n", at);
    const std::string_view cell = std::string_view(cells_).substr(at, end - at);
    at = end + 1;
    if (cells_[end] == '\t') {
      text += column < left_columns_ ? fmt::format("  {:<{}}", cell, widths_[column])
                                     : fmt::format("  {:>{}}", cell, widths_[column]);
      ++column;
      continue;
    }
    poll_cancellation();
    if (!cell.empty()) text.append("  ").append(cell);
    text += '\n';
    column = 0;
  }
  return text;
}

TableRow with_free_cell(TableRow row, std::size_t column_count) {
  if (row.size() == column_count) row.emplace_back();
  return row;
}

std::string aligned(const std::vector<TableRow>& rows, std::size_t left_columns) {
  Table table(left_columns);
  for (const TableRow& row : rows) table.add(with_free_cell(row, rows.front().size()));
  return table.text();
}

std::string element_rows(const std::vector<Element>& elements, const Shape& shape, int precision) {
  Table table(1);
  for (const Element& element : elements) {
    poll_cancellation();
    table.add({list_text(unravel(element.index, shape)), brief(element.value, precision), ""});
  }
  return table.text();
}

TableRow measure_cells(const Dtype& dtype, const Tally& tally, int precision) {
  const auto mean = tally.mean(dtype);
  const auto deviation = tally.standard_deviation();
  if (!tally.min || !tally.max || !mean || !deviation) return {"-", "-", "-", "-"};
  const int fine = precision_to_tell_apart(tally.min->value, tally.max->value, precision);
  return {brief(tally.min->value, fine), brief(tally.max->value, fine), brief(*mean, fine),
          brief(*deviation, precision)};
}

}  // namespace tensorloupe
