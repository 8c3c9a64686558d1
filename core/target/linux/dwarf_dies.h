#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <set>
#include <string_view>

#include "core/target/variable_places.h"

// The entries of DWARF, for the files that implement DebugInfo. They are used only under its lock.
namespace tensorloupe {

constexpr int kMostNestedScopes = 64;

inline std::optional<std::int64_t> constant_of(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) != 0) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

inline std::string_view name_of_die(Dwarf_Die die) {
  const char* const name = dwarf_diename(&die);
  return name == nullptr ? "" : name;
}

template <class Visit>
void for_each_child(Dwarf_Die parent, const Visit& visit) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) visit(child);
}

// The variables that one compilation unit defines.
class UnitVariables {
 public:
  explicit UnitVariables(Dwarf_Die unit);

  // Absent unless exactly one variable in scope at `pc`, or else one global, has that name and line.
  std::optional<VariablePlace> find(std::uint64_t pc, const VariableKey& key);

  std::set<std::string> in_wide_registers(std::uint64_t pc);

 private:
  void enter(std::uint64_t pc);
  void add_definitions(Dwarf_Die scope, int depth);

  std::vector<Dwarf_Die> functions_;
  std::multimap<std::string_view, Dwarf_Die> globals_;
  std::optional<std::uint64_t> last_pc_;
  std::multimap<std::string_view, Dwarf_Die> locals_;  // At the last pc.
  bool is_from_gcc_ = false;
};

// Absent if the tables have no rule for `pc`, or a longer one.
std::optional<FrameRule> frame_rule_in(const std::string& path, std::uint64_t pc);

}  // namespace tensorloupe
