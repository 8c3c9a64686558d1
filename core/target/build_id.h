#pragma once

#include <string>

namespace tensorloupe {

// True if the core holds the first pages of its modules, and none has the program's build ID. With another
// build's types, every number would be wrong, and LLDB does not check.
bool is_core_of_another(const std::string& core, const std::string& program);

}  // namespace tensorloupe
