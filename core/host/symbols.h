#pragma once

#include "core/host/type.h"

namespace tensorloupe {

// Port: what the program's files name, in any loaded module. A look-up can take milliseconds, so it serves
// only where no type leads on.
class Symbols {
 public:
  virtual ~Symbols() = default;

  // A class, struct or built-in type, by its qualified name. Null unless the debug info defines it.
  virtual TypePtr find_type(const std::string& name) = 0;

  // A variable, by its linker name. It needs no debug info.
  virtual std::optional<Address> find_symbol(const std::string& name) = 0;

  // The symbol that starts exactly there.
  virtual std::optional<std::string> symbol_at(Address address) = 0;
};

}  // namespace tensorloupe
