#pragma once

#include <optional>
#include <string>

#include "core/host/memory.h"

namespace tensorloupe {

// The mangled name of a polymorphic object's class, such as "N3c1010TensorImplE", or its first 128 bytes.
// It follows the Itanium C++ ABI from the vtable to the type_info, so it needs no symbols and works on a
// stripped library. Absent if the pointers lead nowhere, as they do once the object is freed.
std::optional<std::string> mangled_class_name(Memory& memory, Address object);

}  // namespace tensorloupe
