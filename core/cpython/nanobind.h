#pragma once

#include "core/cpython/object.h"

namespace tensorloupe::python {

// Where the C++ object of a nanobind 2 instance is. Absent unless it holds one. The instance has an offset,
// and then flags: a state, and whether the object or a pointer is there.
inline std::optional<Address> nanobind_object(const Object& instance) {
  constexpr std::int64_t kReady = 2;
  const std::int64_t flags = instance.integer(4, 1);
  if ((flags & 3) != kReady) return std::nullopt;
  const Address place = instance.address() + instance.integer(0, 4);
  return (flags & 4) != 0 ? place : instance.memory().read_pointer(place);
}

}  // namespace tensorloupe::python
