#pragma once

#include "core/scan/engine/job.h"
#include "core/scan/statistics/tally.h"

namespace tensorloupe {

struct RankingRequest {
  std::int64_t count = 1;
  bool is_top = true;  // The greatest values, or else the least.
  std::optional<std::int64_t>
      axis;  // Then each line along it is ranked by itself. It may count from the end.
};

// Infinities take part, and NaNs do not. Of equal values, the first in C order leads.
struct Ranking {
  RankingRequest request;                   // With the axis counted from the start.
  std::vector<std::vector<Element>> lines;  // In the C order of the other axes. Each has its leader first.
  std::int64_t nan = 0;
};

inline constexpr std::int64_t kMostRanked = 1 << 20;

// One pass over an opened view.
Ranking ranking_of(const TensorView& view, RankingRequest request, Job& job);

}  // namespace tensorloupe
