#pragma once

#include <lldb/API/LLDB.h>

namespace tensorloupe::lldb_plugin {

// LLDB takes `frame variable t[5]` for the child at position 5, which under a tensor is some other line. This
// makes it the error that it is without our children.
void refuse_subscripts_of_lines(lldb::SBDebugger& debugger);

}  // namespace tensorloupe::lldb_plugin
