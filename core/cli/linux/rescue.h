#pragma once

#include "core/cli/child.h"

// For a process whose debugger is killed. Its next breakpoint or trap would end it.
namespace tensorloupe::cli {

// Has the kernel stop the process when this pipe's end for writing is closed. If a debugger holds that, this
// comes before its death lets the process go.
void stop_at_close(const Descriptor& read_end, pid_t process);

// Takes the breakpoints out of its code, masks its traps if `has_traps`, and lets it go on.
void rescue(pid_t process, bool has_traps);

}  // namespace tensorloupe::cli
