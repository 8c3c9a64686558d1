#include "core/format/axis_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/format/number.h"
#include "core/host/text.h"

namespace tensorloupe {
namespace {

using Row = std::vector<std::string>;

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

Row row_for(const TensorView& view, std::int64_t axis, std::int64_t index, const Tally& tally,
            int precision) {
  std::vector<std::string> slice(view.rank(), ":");
  slice[axis] = std::to_string(index);
  Row row{"[" + join(slice, ", ") + "]"};
  for (const std::int64_t count : {tally.nan, tally.posinf, tally.neginf, tally.zeros})
    row.push_back(std::to_string(count));
  const auto mean = tally.mean(view.dtype());
  const auto deviation = tally.standard_deviation();
  if (tally.min && tally.max && mean && deviation) {
    const int fine = precision_to_tell_apart(tally.min->value, tally.max->value, precision);
    row.insert(row.end(), {brief(tally.min->value, fine), brief(tally.max->value, fine), brief(*mean, fine),
                           brief(*deviation, precision), brief(tally.l2(), precision)});
  } else {
    row.insert(row.end(), 5, "-");
  }
  return row;
}

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    text += fmt::format("  {:<{}}", row.front(), row.size() > 1 ? widths.front() : 0);
    for (std::size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string axis_table(const TensorView& view, const Statistics::AlongAxis& along, int precision) {
  std::vector<Row> rows{{fmt::format("axis {}", along.axis), "NaN", "+Inf", "-Inf", "zeros", "min", "max",
                         "mean", "std", "l2"}};
  const std::set<std::int64_t> shown = rows_to_show(along.slices);
  std::int64_t hidden_unhealthy = std::ranges::count_if(along.slices, is_unhealthy);
  std::int64_t expected = 0;
  for (const std::int64_t index : shown) {
    if (index != expected) rows.push_back({"..."});
    rows.push_back(row_for(view, along.axis, index, along.slices[index], precision));
    if (is_unhealthy(along.slices[index])) --hidden_unhealthy;
    expected = index + 1;
  }
  std::string text = aligned(rows);
  if (const std::size_t hidden = along.slices.size() - shown.size(); hidden != 0) {
    text += fmt::format("  {} rows not shown, {} of them with NaN or Inf; --json has all\n", hidden,
                        hidden_unhealthy);
  }
  return text;
}

}  // namespace tensorloupe
