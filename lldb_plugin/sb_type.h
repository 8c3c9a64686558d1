#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/type.h"
#include "lldb_plugin/sb_common.h"

namespace tensorloupe::lldb_plugin {

// Where the program uses a type.
struct Origin {
  lldb::SBTarget target;
  lldb::SBModule module;
  lldb::SBFileSpec unit;  // The source file of a compilation unit. It may be invalid.
};

inline Origin origin_in(const lldb::SBFrame& frame) {
  return {frame.GetThread().GetProcess().GetTarget(), frame.GetModule(),
          frame.GetCompileUnit().GetFileSpec()};
}

// Whether the lengths in an array's type can be believed.
enum class Lengths : std::uint8_t { AsNamed, Doubtful };

// Null if `type` is not valid.
TypePtr wrap_type(const lldb::SBType& type, const Origin& origin, Lengths lengths = Lengths::AsNamed);

// LLDB 19 takes an array in a union from g++ for one of unknown length. The error that it then reports names
// the array's true type, and nothing else does.
void listen_for_lost_lengths(lldb::SBDebugger& debugger);

// The member's type as LLDB has it, unless the reports give another. A type with no target is only looked at,
// and never read, so there any length serves.
lldb::SBType true_type_in_union(lldb::SBType whole, lldb::SBTypeMember& member, const Origin& origin);

}  // namespace tensorloupe::lldb_plugin
