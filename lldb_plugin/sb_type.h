#pragma once

#include <lldb/API/SBModule.h>
#include <lldb/API/SBType.h>

#include "core/host/type.h"

namespace tensorloupe::lldb_plugin {

// Null if `type` is not valid. `module` is where the program uses it.
TypePtr wrap_type(lldb::SBType type, const lldb::SBModule& module);

// The SB API gives null for "no text".
inline std::string text_of(const char* text) { return text == nullptr ? "" : text; }

}  // namespace tensorloupe::lldb_plugin
