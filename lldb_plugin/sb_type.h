#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/type.h"

namespace tensorloupe::lldb_plugin {

// Where the program uses a type.
struct Origin {
  lldb::SBTarget target;
  lldb::SBModule module;
};

// Whether the lengths in an array's type can be believed.
enum class Lengths : std::uint8_t { AsNamed, Doubtful };

// Null if `type` is not valid.
TypePtr wrap_type(const lldb::SBType& type, const Origin& origin, Lengths lengths = Lengths::AsNamed);

// The SB API gives null for "no text".
inline std::string text_of(const char* text) { return text == nullptr ? "" : text; }

}  // namespace tensorloupe::lldb_plugin
