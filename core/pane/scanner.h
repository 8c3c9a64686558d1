#pragma once

#include "core/adapters/adapter.h"
#include "core/pane/budget.h"
#include "core/scan/statistics/tally.h"

namespace tensorloupe {

// Scans tensors for their summaries, within the budget of a stop.
class SummaryScanner {
 public:
  // Each gives the value of one of the frame's variables, or throws.
  using Variables = std::vector<std::function<Value()>>;

  SummaryScanner(SummaryBudget& budget, const Settings& settings, std::function<Variables()> variables)
      : budget_(budget), settings_(settings), variables_(std::move(variables)) {}

  // Of an opened view. Absent if there is no time for it.
  std::optional<Tally> tally(const TensorView& view) const;

  bool is_remote = false;

 private:
  std::vector<SummaryBudget::Scan> survey() const;

  SummaryBudget& budget_;
  const Settings& settings_;
  std::function<Variables()> variables_;
};

// Not one element of a sparse tensor is known before all its entries are read and sorted. Up to this many
// bytes, that is done in any case.
inline constexpr std::int64_t kAlwaysReadSparseBytes = 2048;

}  // namespace tensorloupe
