#pragma once

#include "core/adapters/collections.h"
#include "core/cpython/object.h"
#include "core/dtype/scalar.h"

// Finds Python objects by name, in CPython 3.11 to 3.15. Each function throws if there is no such name.
namespace tensorloupe::python {

struct Binding {
  Address object;
  std::string note;  // Which scope has it, unless that is the innermost.
};

struct Thread {
  std::int64_t id;
  bool reaches_all_frames;  // Then they are all searched, and the user's own first.
};

// In the thread's innermost Python frame: a local, a variable of an enclosing function, or a global. Failing
// those, a variable of an outer frame.
Binding variable(const Scope& scope, const Thread& thread, std::string_view name);

// In one frame, where 0 is the innermost.
Address variable_at(const Scope& scope, const Thread& thread, std::int64_t level, std::string_view name);

// Whether the innermost frame knows the name, with or without a value. False where frames cannot be read.
bool has_variable(const Scope& scope, const Thread& thread, std::string_view name);

// One that the object or its class stores, a slot, or a part of a library's container. A property would need
// code to run.
Address attribute(const Scope& scope, Address object, std::string_view name);

// One that hides what an instance stores under its name.
bool is_data_descriptor(const Object& object);

// Whether a descriptor is only a place in its owner: a slot, or a namedtuple's field. Null if that is unset.
bool is_slot(const Object& descriptor);
Address in_slot(const Object& descriptor, const Object& owner);

// Of a dict, or of a library's container. An int that is no key may be the id() of one.
Address item(const Scope& scope, Address owner, const MapKey& key);
Address item(const Scope& scope, Address owner, const Object& key);

// Absent unless the object is an int of 60 bits at most, or one of NumPy's of 64.
std::optional<std::int64_t> integer(const Scope& scope, Address object);

// The same, or a float.
std::optional<Scalar> number(const Scope& scope, Address object);

}  // namespace tensorloupe::python
