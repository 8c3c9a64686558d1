#pragma once

#include "core/host/debugger.h"

// Where a function leaves its result, by AAPCS64.
namespace tensorloupe {

bool is_aarch64(Debugger& debugger);

// Right after the return of a pointer, a reference or a class. `x8` is as it was at entry, since the function
// need not keep it. Absent unless the place is certain.
std::optional<Variable> result_on_aarch64(Debugger& debugger, const TypePtr& type, std::optional<Address> x8,
                                          Machine machine);

}  // namespace tensorloupe
