#include "core/hunt/report/growth_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/statistics_text.h"
#include "core/format/table.h"
#include "core/hunt/report/wording.h"
#include "core/operations/meaning.h"

namespace tensorloupe::hunt {
namespace {

using json::Json;

// Heights count powers of ten, and only the first four, or else the last value would flatten all others.
std::string logarithmic_sparkline(std::span<const std::optional<double>> values) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const std::optional<double>& value : values) {
    if (value > 0)
      low = std::min(low, std::log(value.value_or(1))), high = std::max(high, std::log(value.value_or(1)));
  }
  high = std::min(high, low + std::log(1e4));
  const auto height_of = [&](const std::optional<double>& value) -> std::int64_t {
    if (!value) return 0;
    if (*value == 0 || low == high) return 1;
    return 1 + std::llround(1000 * (std::min(std::log(*value), high) - low) / (high - low));
  };
  return sparkline(mapped(values, height_of), has_utf8_locale());
}

void add_points(const History::Series& series, const std::vector<std::int64_t>& steps, Json& points) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (const std::optional<double>& value = series.largest[i])
      points.push_back({{"step", steps[i]}, {"name", series.name}, {"max_abs", *value}});
  }
}

std::optional<double> headroom_of(const RangeRow& row, std::string_view dtype) {
  return row.largest == 0 ? std::nullopt : std::optional(largest_value(dtype_named(dtype)) / row.largest);
}

}  // namespace

std::vector<std::string> growth_lines(const Growth& growth, int precision) {
  constexpr std::size_t kCalmSteps = 8;
  constexpr std::size_t kWidest = 40;
  if (growth.grown == 0 || growth.curves.empty()) return {};
  const std::size_t count = growth.steps.size();
  const std::size_t first_rise = growth.curves.front().since.value_or(0);
  const std::size_t start = first_rise - std::min(first_rise, kCalmSteps);
  const std::size_t stride = (count - start + kWidest - 1) / kWidest;
  std::vector<TableRow> rows;
  for (const Growth::Curve& curve : growth.curves) {
    const History::Series& series = curve.series;
    const std::optional<std::size_t> since = curve.since;
    const auto known = [](auto&& values) {
      const auto found = std::ranges::find_if(values, [](const auto& value) { return value.has_value(); });
      return found == values.end() ? std::optional<double>() : *found;
    };
    const std::span all(series.largest);
    std::vector<std::optional<double>> shown;
    for (std::size_t i = start; i < count; i += stride)
      shown.push_back(std::ranges::max(all.subspan(i, std::min(stride, count - i))));
    const std::optional<double> before =
        since ? known(std::views::reverse(all.first(*since))) : known(all.subspan(start));
    const std::optional<double> last = known(std::views::reverse(all));
    if (!before || !last || !known(shown)) continue;
    rows.push_back({series.kind == History::Kind::Module ? module_text(series.name) : series.name,
                    since ? fmt::format("since step {}", growth.steps[*since]) : "no rise",
                    fmt::format("{} to {}", brief(*before, precision), brief(*last, precision)),
                    logarithmic_sparkline(shown)});
  }
  std::vector<std::string> lines{
      fmt::format("the largest magnitudes from step {} to {}, on a log scale; {} grown, and these first:",
                  growth.steps[start], growth.steps.back(),
                  growth.grown == 1 ? "1 has" : fmt::format("{} have", growth.grown))};
  const std::string table = aligned(rows, 4);
  for (std::string_view rest = table; !rest.empty();) lines.emplace_back(trim(take_line(rest)));
  return lines;
}

Json growth_json(const Growth& growth) {
  Json object{{"history", Json::array()}, {"grew", Json::array()}, {"timeline", Json::array()}};
  for (const auto& [series, since] : growth.curves) {
    add_points(series, growth.steps, object["history"]);
    if (since) object["grew"].push_back({{"name", series.name}, {"since", growth.steps[*since]}});
  }
  for (std::size_t i = 0; i < growth.modules.steps.size(); ++i) {
    for (const History::Series& series : growth.modules.series)
      add_points({series.kind, series.name, {series.largest[i]}}, {growth.modules.steps[i]},
                 object["timeline"]);
  }
  return object;
}

std::string ranges_text(std::span<const RangeRow> rows) {
  constexpr std::size_t kMostRows = 200;
  if (rows.empty()) return "";
  // Of many, those that are nearest to either end of float16.
  std::vector<const RangeRow*> shown = mapped(rows, [](const RangeRow& row) { return &row; });
  if (shown.size() > kMostRows) {
    const auto share = [](const RangeRow* row) {
      return static_cast<double>(row->underflowing[0]) / static_cast<double>(row->nonzero + 1);
    };
    std::ranges::stable_sort(shown, std::greater(), &RangeRow::largest);
    std::ranges::stable_sort(std::span(shown).subspan(kMostRows / 2), std::greater(), share);
    shown.resize(kMostRows);
    std::ranges::sort(shown);
  }
  std::ranges::stable_sort(shown, {}, &RangeRow::is_backward);
  std::vector<TableRow> table{{"module", "from", "largest"}};
  for (const std::string_view dtype : kNarrowDtypes)
    table.front().insert(table.front().end(),
                         {fmt::format("{} headroom", dtype.substr(0, dtype.find('_'))), "underflow"});
  for (const RangeRow* const row : shown) {
    const std::string name = row->module ? module_text(*row->module) : "no module";
    TableRow& cells = table.emplace_back(TableRow{printable(name + (row->is_backward ? ", backward" : "")),
                                                  printable(row->op), brief(row->largest, 4)});
    for (std::size_t i = 0; i < kNarrowDtypes.size(); ++i) {
      const std::optional<double> headroom = headroom_of(*row, kNarrowDtypes[i]);
      cells.push_back(!headroom ? "-" : *headroom < 1 ? "OVERFLOWS" : brief(*headroom, 2) + "x");
      cells.push_back(row->nonzero == 0 ? "-" : share_text(row->underflowing[i], row->nonzero));
    }
  }
  return aligned(table, 2) +
         (rows.size() > kMostRows
              ? fmt::format("  These are the nearest to float16's limits. --json lists all {}.\n",
                            rows.size())
              : "");
}

Json ranges_json(std::span<const RangeRow> rows) {
  Json list = Json::array();
  for (const RangeRow& row : rows) {
    Json object{{"module", json::or_null(row.module, std::identity())},
                {"backward", row.is_backward},
                {"max_abs", row.largest},
                {"op", row.op},
                {"nonzero", row.nonzero}};
    for (std::size_t i = 0; i < kNarrowDtypes.size(); ++i) {
      object[std::string(kNarrowDtypes[i])] = {
          {"headroom", json::or_null(headroom_of(row, kNarrowDtypes[i]), json::real)},
          {"underflow", static_cast<double>(row.underflowing[i]) /
                            static_cast<double>(std::max<std::int64_t>(row.nonzero, 1))}};
    }
    list.push_back(std::move(object));
  }
  return list;
}

}  // namespace tensorloupe::hunt
