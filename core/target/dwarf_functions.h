#pragma once

#include <elfutils/libdw.h>

#include "core/target/variable_places.h"

namespace tensorloupe {

// The functions that one compilation unit defines. Only DebugInfo uses this, under its lock.
class DwarfFunctions {
 public:
  explicit DwarfFunctions(Dwarf_Die unit);

  // Absent unless exactly one variable in scope at `pc` has that name and line.
  std::optional<VariablePlace> variable(std::uint64_t pc, const std::string& name, std::int64_t line) const;

 private:
  std::vector<Dwarf_Die> functions_;
  bool is_from_gcc_ = false;
};

}  // namespace tensorloupe
