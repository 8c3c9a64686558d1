#pragma once

#include "core/scan/statistics/passes.h"

namespace tensorloupe {

// `mode_of` for a real dtype of 4 bytes, with some finite value. Millions of distinct values would make each
// step in a hash table a cache miss.
Mode radix_mode(const TensorView& view, Job& job, std::int64_t table_bytes);

}  // namespace tensorloupe
