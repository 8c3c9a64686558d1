#pragma once

#include <lldb/API/LLDB.h>

#include "core/commands/entry.h"

namespace tensorloupe::lldb_plugin {

// Runs the viewer's tasks whenever `wakeup` is readable, until the viewer stops or the debugger ends.
void start_viewer_thread(lldb::SBDebugger debugger, DebuggerState& state, Descriptor wakeup);

}  // namespace tensorloupe::lldb_plugin
