#pragma once

#include <lldb/API/SBModule.h>
#include <lldb/API/SBType.h>

#include "core/host/type.h"

namespace tensorloupe::lldb_plugin {

// Whether the lengths in an array's type can be believed.
enum class Lengths : std::uint8_t { AsNamed, Doubtful };

// Null if `type` is not valid. `module` is where the program uses it.
TypePtr wrap_type(const lldb::SBType& type, const lldb::SBModule& module, Lengths lengths = Lengths::AsNamed);

// The SB API gives null for "no text".
inline std::string text_of(const char* text) { return text == nullptr ? "" : text; }

}  // namespace tensorloupe::lldb_plugin
