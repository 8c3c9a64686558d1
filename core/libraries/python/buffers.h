#pragma once

#include "core/cpython/object.h"

// The Python classes that describe their own memory.
namespace tensorloupe::python {

Reading read_ndarray(const Object& array);
Reading read_array(const Object& array);
Reading read_memoryview(const Object& view);
Reading read_bytes(const Object& bytes);
Reading read_bytearray(const Object& array);

// A number of NumPy's or of ml_dtypes, such as numpy.float32.
bool is_scalar_class(std::string_view name);
Reading read_scalar(const Object& scalar, std::string_view name, Part part);

}  // namespace tensorloupe::python
