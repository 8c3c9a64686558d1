#pragma once

#include "core/target/core_file.h"

namespace tensorloupe {

// The memory of `program`, as far as `core` has it. With `direct_read`, that is read without the debugger.
std::shared_ptr<Memory> core_memory(const Program& program, std::shared_ptr<CoreFile> core, bool direct_read);

}  // namespace tensorloupe
