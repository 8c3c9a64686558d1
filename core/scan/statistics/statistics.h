#pragma once

#include "core/scan/statistics/passes.h"
#include "core/scan/statistics/symptoms.h"

namespace tensorloupe {

inline constexpr std::int64_t kMaxAxisLength = std::int64_t{1} << 18;

// For a small tensor, the mode, the hash and the histogram come unasked. For a larger one, each would cost
// several times the scan itself.
struct StatisticsRequest {
  bool mode = false;
  bool hash = false;
  std::optional<std::int64_t> bins;
  std::optional<std::int64_t> axis;  // May count from the end.
};

struct Statistics {
  struct AlongAxis {
    std::int64_t axis = 0;
    std::vector<Tally> slices;
  };

  Tally tally;
  Symptoms symptoms;
  std::vector<Scalar> first;
  std::vector<Scalar> last;
  std::optional<Mode> mode;
  std::optional<std::uint64_t> hash;
  std::optional<Histogram> histogram;
  std::optional<AlongAxis> along;
};

// Everything that tensor-stats shows, for an opened view.
Statistics statistics_of(const TensorView& view, const StatisticsRequest& request, Job& job);

}  // namespace tensorloupe
