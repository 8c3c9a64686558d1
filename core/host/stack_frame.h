#pragma once

#include <string>

#include "core/base/address.h"

namespace tensorloupe {

struct StackFrame {
  Address pc;
  Address stack_pointer;
  std::string function;  // Empty if it has no symbol.
  std::string file;      // Empty without debug info.
  std::int64_t line = 0;
  std::string module;  // Its path. Empty for generated code.
  bool is_inlined = false;
};

}  // namespace tensorloupe
