#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/debugger.h"

namespace tensorloupe::lldb_plugin {

Machine machine_of(lldb::SBTarget target);

// `frame` is where the value was found, and may be invalid. Throws if LLDB could not get the value.
Variable variable_from(lldb::SBValue value, const lldb::SBFrame& frame);

}  // namespace tensorloupe::lldb_plugin
