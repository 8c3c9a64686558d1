#include "core/hunt/judge/ranges.h"

#include <cmath>

#include "core/operations/meaning.h"
#include "core/scan/statistics/matches.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe::hunt {

void Ranges::add(OpenOperation& operation, Job& job) {
  constexpr std::size_t kMostRows = 1 << 16;
  if (operation.site().progress().is_optimising && !operation.location().module) return;
  for (const OpenedTensor& output : operation.outputs()) {
    if (!output.tensor || !output.has_floats()) continue;
    const TensorView& view = output.tensor->view;
    const Tally tally = tally_of(view, job);
    if (!tally.min || !tally.max) continue;
    const ModelLocation& location = operation.location();
    const std::string& name = operation.operation().name;
    std::pair key(location.module || name.empty() ? location.module : name, location.is_backward);
    if (rows_.size() >= kMostRows && !positions_.contains(key)) key.first.reset();
    const auto [position, is_new] = positions_.try_emplace(key, rows_.size());
    RangeRow& row = is_new ? rows_.emplace_back(RangeRow{key.first, key.second}) : rows_[position->second];

    // A mask of the dtype's lowest value becomes that of any other dtype.
    const auto size_of = [&](const Scalar& value) {
      return to_double(value) <= -0.99 * largest_value(view.dtype()) ? 0 : std::abs(to_double(value));
    };
    if (const double largest = std::max(size_of(tally.min->value), size_of(tally.max->value));
        largest > row.largest) {
      row.largest = largest;
      row.op = operation.operation().op;
    }
    row.nonzero += tally.finite() - tally.zeros;
    for (std::size_t i = 0; i < kNarrowDtypes.size(); ++i) {
      const double half_of_least = dtype_named(kNarrowDtypes[i]).format->value_of(1) / 2;
      row.underflowing[i] +=
          count_matches(view, {ElementTest::Kind::AtMost, true, half_of_least}, job) - tally.zeros;
    }
  }
}

}  // namespace tensorloupe::hunt
