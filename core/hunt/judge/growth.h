#pragma once

#include "core/operations/range_history.h"

namespace tensorloupe::hunt {

// What a finding keeps of a run's history.
struct Growth {
  struct Curve {
    History::Series series;
    std::optional<std::size_t> since;  // Among `steps`: where it left its usual size for good.
  };

  std::vector<std::int64_t> steps;
  std::vector<Curve> curves;  // The first few that have grown, in that order, and the loss.
  std::int64_t grown = 0;     // Of all that are known.

  // The latest steps of each module, for the viewer's timeline.
  History modules;
};

Growth growth_in(const History& history);

}  // namespace tensorloupe::hunt
