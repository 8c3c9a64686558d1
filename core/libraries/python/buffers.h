#pragma once

#include "core/adapters/cpython/object.h"

// The Python classes that describe their own memory.
namespace tensorloupe::python {

Reading read_ndarray(const Object& array);
Reading read_array(const Object& array);
Reading read_memoryview(const Object& view);

}  // namespace tensorloupe::python
