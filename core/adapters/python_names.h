#pragma once

#include "core/adapters/python_object.h"

// Finds Python objects by name, in CPython 3.11 to 3.15. Each function throws if there is no such name.
namespace tensorloupe::python {

// In the thread's innermost Python frame: a local, a variable of an enclosing function, or a global.
Address variable(const Scope& scope, std::int64_t thread_id, std::string_view name);

// One that the object stores itself, or a module's. A property would need code to run.
Address attribute(const Scope& scope, Address object, std::string_view name);

Address dict_item(const Scope& scope, Address dict, std::string_view key);

}  // namespace tensorloupe::python
