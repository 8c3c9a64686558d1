#pragma once

#include "core/trace/reader.h"

namespace tensorloupe {

// For each event of a finished run, the position of its partner in a reference that may have more or fewer.
// Unlike `Alignment`, this can look ahead.
std::vector<std::optional<std::int64_t>> align_runs(const Trace& run, const Trace& reference, Job& job);

}  // namespace tensorloupe
