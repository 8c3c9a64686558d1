#include "core/hunt/judge/growth.h"

#include <algorithm>

namespace tensorloupe::hunt {
namespace {

using Values = std::vector<std::optional<double>>;

// A value is usual within 4 times the median of those before it, which steady growth from 0 never leaves.
// Absent unless the last is far above that.
std::optional<std::size_t> start_of_growth(const Values& values) {
  constexpr double kUsual = 4;
  constexpr double kGrown = 32;
  std::vector<double> before;
  std::optional<std::size_t> start;
  double baseline = 0;
  double last = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    last = values[i].value_or(last);
    if (!values[i] || last == 0) continue;
    if (!before.empty() && last > kUsual * baseline) {
      if (!start) start = i;
      continue;
    }
    start.reset();
    before.insert(std::ranges::upper_bound(before, last), last);
    baseline = before[before.size() / 2];
  }
  return last > kGrown * baseline ? start : std::nullopt;
}

History latest_modules(const History& history) {
  constexpr std::size_t kMostValues = 4096;
  constexpr std::size_t kMostSteps = 16;
  History kept;
  std::ranges::copy_if(history.series, std::back_inserter(kept.series),
                       [](const History::Series& series) { return series.kind == History::Kind::Module; });
  const auto count = static_cast<std::ptrdiff_t>(std::min(
      {history.steps.size(), kMostSteps, std::max<std::size_t>(kMostValues / (kept.series.size() + 1), 1)}));
  kept.steps.assign(history.steps.end() - count, history.steps.end());
  for (History::Series& series : kept.series)
    series.largest.erase(series.largest.begin(), series.largest.end() - count);
  return kept;
}

}  // namespace

Growth growth_in(const History& history) {
  constexpr std::size_t kMostCurves = 4;
  Growth growth{.steps = history.steps, .modules = latest_modules(history)};
  std::optional<Growth::Curve> loss;
  for (const History::Series& series : history.series) {
    Growth::Curve curve{series, start_of_growth(series.largest)};
    growth.grown += curve.since ? 1 : 0;
    if (series.kind == History::Kind::Loss) {
      loss = std::move(curve);
    } else if (curve.since) {
      growth.curves.push_back(std::move(curve));
    }
  }
  const auto start = [](const Growth::Curve& curve) { return curve.since.value_or(SIZE_MAX); };
  std::ranges::stable_sort(growth.curves, {}, start);
  growth.curves.resize(std::min(growth.curves.size(), kMostCurves));
  if (loss) growth.curves.insert(std::ranges::upper_bound(growth.curves, start(*loss), {}, start), *loss);
  return growth;
}

}  // namespace tensorloupe::hunt
