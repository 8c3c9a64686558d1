#pragma once

#include "core/scan/passes.h"

namespace tensorloupe {

// Up to this many elements, the mode, the hash and the histogram come unasked. Beyond it, each would cost
// several times the scan itself.
inline constexpr std::int64_t kMaxElementsForExtras = std::int64_t{1} << 20;

inline constexpr std::int64_t kMaxAxisLength = std::int64_t{1} << 18;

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
