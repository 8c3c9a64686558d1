#pragma once

#include "core/host/debugger.h"

namespace tensorloupe {

// The stopped program's memory. Small reads go through the debugger; `open` checks a tensor's range against
// the mappings of a local process and, if `direct_read` allows, bypasses the debugger for it.
// Throws if there is no stopped program.
std::shared_ptr<Memory> program_memory(const Program& program, bool direct_read);

}  // namespace tensorloupe
