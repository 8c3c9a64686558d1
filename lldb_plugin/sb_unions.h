#pragma once

#include <lldb/API/LLDB.h>

// LLDB 19 takes an array in a union from g++ for one of unknown length. The error that it then reports names
// the array's true type, and nothing else does.
namespace tensorloupe::lldb_plugin {

void listen_for_lost_lengths(lldb::SBDebugger& debugger);

// The member's type as LLDB has it, unless the reports give another.
lldb::SBType true_type_in_union(lldb::SBType whole, lldb::SBTypeMember& member, lldb::SBModule module);

}  // namespace tensorloupe::lldb_plugin
