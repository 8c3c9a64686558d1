#pragma once

#include "core/host/debugger.h"

// Where a function leaves its result, by the System V ABI for x86-64 or by AAPCS64. GDB tells only through a
// breakpoint that costs ten hits, and LLDB only after a step.
namespace tensorloupe {

// At entry: the first register for arguments, unless that holds one of `arguments`. A caller passes there the
// address for a result that is returned in memory. On aarch64, it is x8.
std::optional<Address> hidden_result_address(Debugger& debugger, const std::vector<Variable>& arguments);

// Right after the return. Throws unless the place is certain.
Variable return_value(Debugger& debugger, const TypePtr& type, std::optional<Address> hidden_address,
                      Machine machine);

}  // namespace tensorloupe
