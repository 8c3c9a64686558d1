#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/statistics/ranking.h"

// What tensor-print --top and --bottom find.
namespace tensorloupe {

// Along an axis, up to `most_lines` lines are shown.
std::string ranking_text(const ResolvedTensor& resolved, const Ranking& ranking, std::int64_t most_lines,
                         int precision);
std::string ranking_json(const ResolvedTensor& resolved, const Ranking& ranking);

}  // namespace tensorloupe
