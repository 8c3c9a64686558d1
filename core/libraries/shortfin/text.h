#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/statistics/statistics.h"

namespace tensorloupe {

// The messages of shortfin's log_tensor_stats, a line each. `statistics` has the mode.
// Unlike in our own look, infinities count here.
std::string shortfin_text(const ResolvedTensor& resolved, const Statistics& statistics);

}  // namespace tensorloupe
