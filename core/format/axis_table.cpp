#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/statistics_text.h"
#include "core/format/table.h"

namespace tensorloupe {
namespace {

bool is_unhealthy(const Tally& tally) { return tally.finite() != tally.count; }

std::set<std::int64_t> rows_to_show(const std::vector<Tally>& slices) {
  constexpr std::int64_t kShowAllUpTo = 64;
  constexpr std::int64_t kEdge = 4;
  constexpr std::int64_t kUnhealthy = 24;
  const std::int64_t length = std::ssize(slices);
  std::set<std::int64_t> rows;
  std::int64_t unhealthy = 0;
  std::optional<Element> lowest;
  std::optional<Element> highest;
  for (std::int64_t i = 0; i < length; ++i) {
    const Tally& slice = slices[i];
    const bool is_early_trouble = is_unhealthy(slice) && ++unhealthy <= kUnhealthy;
    if (length <= kShowAllUpTo || i < kEdge || i >= length - kEdge || is_early_trouble) rows.insert(i);
    if (slice.min && (!lowest || is_less(slice.min->value, lowest->value))) lowest = {slice.min->value, i};
    if (slice.max && (!highest || is_less(highest->value, slice.max->value))) highest = {slice.max->value, i};
  }
  if (lowest && highest) rows.insert({lowest->index, highest->index});
  return rows;
}

TableRow row_for(const TensorView& view, std::int64_t axis, std::int64_t index, const Tally& tally,
                 int precision) {
  std::vector<std::string> slice(view.rank(), ":");
  slice[axis] = std::to_string(index);
  TableRow row{"[" + join(slice, ", ") + "]"};
  for (const std::int64_t count : {tally.nan, tally.posinf, tally.neginf, tally.zeros})
    row.push_back(std::to_string(count));
  const TableRow measures = measure_cells(view.dtype(), tally, precision);
  row.insert(row.end(), measures.begin(), measures.end());
  row.push_back(tally.finite() != 0 ? brief(tally.l2(), precision) : "-");
  return row;
}

}  // namespace

std::string axis_table(const TensorView& view, const Statistics::AlongAxis& along, int precision) {
  std::vector<TableRow> rows{{fmt::format("axis {}", along.axis), "NaN", "+Inf", "-Inf", "zeros", "min",
                              "max", "mean", "std", "l2"}};
  const std::set<std::int64_t> shown = rows_to_show(along.slices);
  std::int64_t hidden_unhealthy = std::ranges::count_if(along.slices, is_unhealthy);
  std::int64_t expected = 0;
  for (const std::int64_t index : shown) {
    if (index != expected) rows.push_back({"..."});
    rows.push_back(row_for(view, along.axis, index, along.slices[index], precision));
    if (is_unhealthy(along.slices[index])) --hidden_unhealthy;
    expected = index + 1;
  }
  std::string text = aligned(rows, 1);
  if (const std::size_t hidden = along.slices.size() - shown.size(); hidden != 0) {
    text += fmt::format("  {} rows not shown, {} of them with NaN or Inf; --json has all\n", hidden,
                        hidden_unhealthy);
  }
  return text;
}

}  // namespace tensorloupe
