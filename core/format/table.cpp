#include "core/format/table.h"

#include <fmt/core.h>

#include "core/base/cancellation.h"
#include "core/format/number.h"

namespace tensorloupe {

std::string aligned(const std::vector<TableRow>& rows, std::size_t left_columns) {
  std::vector<std::size_t> widths(rows.front().size());
  const auto set_cells = [&](const TableRow& row) {
    return row.size() - (row.size() == widths.size() ? 0 : 1);
  };
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < set_cells(row); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const TableRow& row : rows) {
    poll_cancellation();
    for (std::size_t i = 0; i < set_cells(row); ++i)
      text += i < left_columns ? fmt::format("  {:<{}}", row[i], widths[i])
                               : fmt::format("  {:>{}}", row[i], widths[i]);
    if (set_cells(row) != row.size()) text += "  " + row.back();
    text += '\n';
  }
  return text;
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
