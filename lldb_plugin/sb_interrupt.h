#pragma once

// LLDB drops a Ctrl-C that comes while the program stands at a breakpoint that then goes on, and it skips the
// callback of a hit that comes with one. Under a busy probe one or the other nearly always happens. So while
// hits keep coming, the next one takes the press, and LLDB gets it only if none does.
namespace tensorloupe::lldb_plugin {

// Puts a handler before the one that is there. It does nothing where there is none.
void listen_for_interrupts();

// `tensorloupe hunt` starts LLDB with the signals that ask for an end blocked, and detaches when one is
// pending. LLDB unblocks them for its server, which would die and leave the breakpoints in. So they are
// ignored too.
void shield_server_of_shell_hunt();

void begin_hit();
void end_hit(bool stops);

// Whether Ctrl-C was pressed since the last call.
bool take_interrupt();

}  // namespace tensorloupe::lldb_plugin
