#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/debugger.h"

namespace tensorloupe::lldb_plugin {

Machine machine_of(lldb::SBTarget target);

// The function that `frame` is inlined into, or else that frame; and the one that it returns to.
struct RealFrames {
  lldb::SBFrame callee;
  lldb::SBFrame caller;
};
RealFrames real_frames(const lldb::SBFrame& frame);

// `frame` is where the value was found, and may be invalid. Throws if LLDB could not get the value.
Variable variable_from(lldb::SBValue value, const lldb::SBFrame& frame);

// At a function's first instruction, an argument whose place is above the top of the stack is not stored yet.
bool is_at_entry(const lldb::SBFrame& frame);
bool is_above_stack(const lldb::SBValue& value, const lldb::SBFrame& frame);

// LLDB takes `frame variable t[5]` for the child at position 5, which under a tensor is some other line. This
// makes it the error that it is without our children.
void refuse_subscripts_of_lines(lldb::SBDebugger& debugger);

}  // namespace tensorloupe::lldb_plugin
