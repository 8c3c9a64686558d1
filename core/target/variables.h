#pragma once

#include "core/host/debugger.h"
#include "core/target/value.h"

namespace tensorloupe {

// Throws if the frame has plainly not reached the variable's declaration.
Value value_of(const Variable& variable, const Scope& scope);

// The same object, which knows the objects that it is a member of. They are looked for among the variables of
// the selected frame and its nearest callers, and behind their pointers. A member with the same bytes counts,
// of which the object is a copy. Absent if there is none.
std::optional<Value> with_enclosing_objects(const Value& object);

}  // namespace tensorloupe
