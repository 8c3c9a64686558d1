#pragma once

#include "core/hunt/engines/runtime_hooks.h"

namespace tensorloupe::hunt {

// They count each child process that could hold a bad value as not checked.
std::vector<RuntimeHook> child_hooks(const RuntimeHandler& before_fork);

}  // namespace tensorloupe::hunt
