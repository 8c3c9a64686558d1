#pragma once

#include <lldb/API/LLDB.h>

#include "core/target/variable_places.h"

// Where the DWARF puts a variable. LLDB fills what is missing with zeros or with whatever follows, cannot
// read more than 16 bytes of a vector register, and invents the length of a variable-length array.
namespace tensorloupe::lldb_plugin {

// A local or an argument.
bool is_frame_variable(lldb::SBValue value);

// The variable that a member or an element is a part of; or else the value itself.
lldb::SBValue whole_of(lldb::SBValue value);

// The variable that a row of tensorloupe_lldb_lanes.py names; or else the value itself. Throws if that is no
// longer in scope.
lldb::SBValue behind_row(lldb::SBValue value);

// Absent if it is not in the program's memory.
std::optional<Address> memory_address(lldb::SBValue value);

// Whether it is, or points to, an array whose length the program computes.
bool has_variable_length(lldb::SBValue value, const lldb::SBFrame& frame);

// Of a variable, or a part of one, that is not in memory. Null where LLDB's own answer stands. Throws if none
// are left.
std::shared_ptr<BufferMemory> true_bytes(lldb::SBValue value, const lldb::SBFrame& frame);

// Throws if the register is a vector that LLDB cannot read. Invalid if there is no other such register.
lldb::SBValue find_register(const std::string& name, lldb::SBFrame frame);

// Throws if LLDB would compute the expression from a variable that it misreads.
void refuse_misread_variables(const std::string& expression, lldb::SBFrame frame);

// g++ -O2 moves the cold part of a function elsewhere, and LLDB 19 then unwinds the rest by that part's
// rules. It may get the frame's base wrong, and with it every local.
void throw_if_frame_is_lost(const lldb::SBFrame& frame);

}  // namespace tensorloupe::lldb_plugin
