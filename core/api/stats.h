#pragma once

#include "core/scan/statistics/statistics.h"
#include "core/session/context.h"

namespace tensorloupe {

struct StatsRequest {
  Operand operand;
  StatisticsRequest wanted;
};

struct StatsResult {
  ResolvedTensor tensor;
  Statistics statistics;
};

StatsResult stats(const StatsRequest& request, const Context& context);

}  // namespace tensorloupe
