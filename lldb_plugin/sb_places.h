#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/memory.h"
#include "core/target/variable_places.h"

// Where the DWARF puts a variable of optimised code. LLDB fills what is missing with zeros or with whatever
// follows, and reads only the low 16 bytes of a vector register.
namespace tensorloupe::lldb_plugin {

// Of the variable that `value` is, or is a part of. Absent where the DWARF cannot be read.
std::optional<VariablePlace> place_of(lldb::SBValue value, const lldb::SBFrame& frame);

// The variable that a member or an element is a part of; or else the value itself.
lldb::SBValue whole_of(lldb::SBValue value);

// The bytes of a whole variable that is not in memory. Null if LLDB's own failure stands.
std::shared_ptr<BufferMemory> assembled(lldb::SBValue value, const VariablePlace& place, lldb::SBFrame frame);

// Throws if LLDB would compute the expression from a variable that it misreads.
void refuse_misread_variables(const std::string& expression, lldb::SBFrame frame);

// g++ -O2 moves the cold part of a function elsewhere, and LLDB 19 then unwinds the rest by that part's
// rules. It may get the frame's base wrong, and with it every local.
void throw_if_frame_is_lost(const lldb::SBFrame& frame);

}  // namespace tensorloupe::lldb_plugin
