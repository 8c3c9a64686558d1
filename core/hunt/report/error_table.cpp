#include "core/hunt/report/error_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"

namespace tensorloupe::hunt {
namespace {

// Higher is better.
double quality_of(const ErrorRow& row) { return row.error.snr.value_or(row.is_close ? HUGE_VAL : -HUGE_VAL); }

}  // namespace

std::string error_table(std::span<const ErrorRow> rows) {
  std::vector<TableRow> table{error_headings("operation")};
  for (const ErrorRow& row : rows) {
    const char* const result = row.is_close ? "close" : "DIFFER";
    std::vector<std::string> words{std::to_string(row.index), row.op, row.module.value_or(""), row.name};
    std::erase(words, "");
    table.push_back(error_row(printable(join(words, " ")), row.error, row.is_identical,
                              row.is_identical ? "same" : result));
  }
  return aligned(table, 1);
}

std::vector<ErrorRow> growth_of(std::span<const ErrorRow> rows, std::size_t most) {
  if (rows.size() <= most) return {rows.begin(), rows.end()};
  std::vector<std::pair<double, std::size_t>> drops;
  double lowest = HUGE_VAL;
  bool has_differed = false;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double quality = quality_of(rows[i]);
    const bool is_first_to_differ = !rows[i].is_close && !std::exchange(has_differed, true);
    if (quality < lowest || is_first_to_differ)
      drops.emplace_back(is_first_to_differ ? HUGE_VAL : lowest - quality, i);
    lowest = std::min(lowest, quality);
  }
  std::ranges::sort(drops, std::greater());
  drops.resize(std::min(drops.size(), most));
  std::ranges::sort(drops, {}, &std::pair<double, std::size_t>::second);
  return mapped(drops, [&](const auto& drop) { return rows[drop.second]; });
}

json::Json rows_json(std::span<const ErrorRow> rows) {
  json::Json list = json::Json::array();
  for (const ErrorRow& row : rows) {
    list.push_back({{"index", row.index},
                    {"op", row.op},
                    {"name", row.name},
                    {"module", json::or_null(row.module, std::identity())},
                    {"close", row.is_close},
                    {"identical", row.is_identical},
                    {"snr_db", json::or_null(row.error.snr, json::real)},
                    {"cosine", json::or_null(row.error.cosine, json::real)},
                    {"max_abs", json::or_null(row.error.largest, json::real)}});
  }
  return list;
}

}  // namespace tensorloupe::hunt
