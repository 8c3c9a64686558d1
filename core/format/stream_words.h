#pragma once

#include <string>

#include "core/dtype/scalar.h"

namespace tensorloupe {

// How a C++ stream is set to print floating-point numbers.
struct StreamFormat {
  enum class Notation : std::uint8_t { General, Fixed };
  Notation notation = Notation::General;
  int precision = 6;
};

// What `<<` writes, down to the sign of a NaN. An 8-bit integer and a bool are written as numbers.
std::string stream_word(const Scalar& value, StreamFormat format);

}  // namespace tensorloupe
