#pragma once

#include "core/host/memory.h"

namespace tensorloupe {

// For a target where each read is a round trip. Small reads are served from aligned lines, which are fetched
// once, and close ones together. With `max_reads`, one round trip more than that throws.
std::shared_ptr<Memory> caching_memory(std::shared_ptr<Memory> remote, std::optional<std::int64_t> max_reads);

}  // namespace tensorloupe
