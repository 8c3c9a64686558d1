#pragma once

#include <lldb/API/LLDB.h>

#include "core/commands/entry.h"

namespace tensorloupe::lldb_plugin {

// Serves the viewer whenever `bell` rings, until it stops or the debugger ends.
void answer_bell(lldb::SBDebugger debugger, DebuggerState& state, Descriptor bell);

}  // namespace tensorloupe::lldb_plugin
