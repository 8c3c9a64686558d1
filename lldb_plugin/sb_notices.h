#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/process.h"

namespace tensorloupe::lldb_plugin {

// Whether the core answers that the program should stop. plugin.cpp defines it.
bool notify(const lldb::SBTarget& target, const lldb::SBFrame& frame, ProbeId probe, Notice notice);

// For the stop hook that the Python shim defines: whether the target should stay stopped.
bool decide_stop(lldb::SBTarget target);

// After a hit of one of our breakpoints that should stop the program.
void note_wanted_stop(lldb::SBProcess process);

void unsubscribe(const lldb::SBTarget& target, ProbeId probe);

}  // namespace tensorloupe::lldb_plugin
