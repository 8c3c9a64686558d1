#pragma once

#include "core/format/heading.h"
#include "core/scan/statistics.h"

namespace tensorloupe {

struct StatisticsStyle {
  int precision = 4;
  bool unicode = false;
};

// The lines of tensor-stats, each ending in a newline.
std::string statistics_text(const Heading& heading, const Statistics& statistics,
                            const StatisticsStyle& style);

}  // namespace tensorloupe
