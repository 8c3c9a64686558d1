#pragma once

#include <optional>

#include "core/host/memory.h"

namespace tensorloupe {

// What the program's allocator has on record against a range: that it is freed, or longer than its block.
// AddressSanitizer tells that of any range, and glibc's malloc of one that starts a block. `memory` must be
// fast, and reach all of the program.
std::optional<Doubt> allocator_doubt(Memory& memory, Range range);

}  // namespace tensorloupe
