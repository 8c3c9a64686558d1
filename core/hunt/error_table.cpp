#include "core/hunt/error_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/table.h"

namespace tensorloupe::hunt {
namespace {

// Higher is better.
double quality_of(const ErrorRow& row) { return row.snr.value_or(row.is_close ? HUGE_VAL : -HUGE_VAL); }

// A mark for each 10 dB below 100.
std::string bar_of(const ErrorRow& row) {
  constexpr int kWidth = 10;
  const auto marks =
      row.snr ? static_cast<std::size_t>(std::clamp(std::ceil(kWidth - (*row.snr / 10)), 0.0, 1.0 * kWidth))
              : 0;
  return std::string(marks, '#') + std::string(kWidth - marks, '.');
}

}  // namespace

std::string error_table(std::span<const ErrorRow> rows) {
  std::vector<TableRow> table{{"operation", "SNR, dB", "cosine", "max error", "error", "result"}};
  for (const ErrorRow& row : rows) {
    table.push_back(
        {printable(fmt::format("{} {}{}{}", row.index, row.op, row.name.empty() ? "" : " ", row.name)),
         row.snr ? fmt::format("{:.1f}", *row.snr) : "-",
         row.cosine ? fmt::format("{:.6f}", *row.cosine) : "-",
         row.largest_error ? brief(*row.largest_error, 3) : "-",
         row.snr || row.is_identical ? bar_of(row) : "-",
         row.is_identical ? "same"
         : row.is_close   ? "close"
                          : "DIFFER"});
  }
  return aligned(table, 1);
}

std::vector<ErrorRow> growth_of(const std::vector<ErrorRow>& rows, std::size_t most) {
  if (rows.size() <= most) return rows;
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
  std::vector<ErrorRow> kept;
  kept.reserve(drops.size());
  for (const auto& [drop, position] : drops) kept.push_back(rows[position]);
  return kept;
}

json::Json rows_json(const std::vector<ErrorRow>& rows) {
  json::Json list = json::Json::array();
  for (const ErrorRow& row : rows) {
    list.push_back({{"index", row.index},
                    {"op", row.op},
                    {"name", row.name},
                    {"close", row.is_close},
                    {"identical", row.is_identical},
                    {"snr_db", json::or_null(row.snr, json::real)},
                    {"cosine", json::or_null(row.cosine, json::real)},
                    {"max_abs", json::or_null(row.largest_error, json::real)}});
  }
  return list;
}

}  // namespace tensorloupe::hunt
