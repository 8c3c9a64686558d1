#pragma once

#include <optional>

#include "core/base/error.h"
#include "core/dtype/dtype.h"
#include "core/host/type.h"

namespace tensorloupe {

// How to decode a tensor's elements.
struct ElementType {
  const Dtype* dtype = nullptr;

  // Set where we know only the width. Then `dtype` is a stand-in that serves for slicing, and nothing may
  // be shown unless --dtype replaces it.
  std::optional<Error> doubt;
};

// Absent if the type is no number. It goes by the name, and the width only has to agree.
std::optional<ElementType> element_type_of(const TypePtr& type);

// For elements of a tensor library, whatever they are. Throws if not even a stand-in fits.
ElementType required_element_type(const TypePtr& type);

// Throws `doubt` if no dtype has that width.
ElementType stand_in(std::int64_t byte_size, const Error& doubt);

// A regular expression for the names of number types that a debugger cannot show: those that are classes,
// or all of them.
std::string half_class_pattern();
std::string half_type_pattern();

// The dtype for a value of c10::ScalarType, or of ExecuTorch's copy of it. Null if it is not known.
// A quantized or a raw-bits type gives the integer that holds it.
const Dtype* dtype_of_scalar_type(std::int64_t code);

}  // namespace tensorloupe
