#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/target/variable_places.h"

// A module's DWARF, read directly, for a debugger that drops or replaces what it says.
namespace tensorloupe {

// Bases first, and then data members. Bit-fields, static members and the vtable's pointer are left out.
struct RecordLayout {
  struct Part {
    std::string name;                         // Empty for a base, and for an anonymous struct or union.
    std::optional<std::int64_t> byte_offset;  // Absent for a virtual base.
    bool is_reversed = false;                 // Its numbers have the other byte order than the machine.

    auto operator<=>(const Part&) const = default;
  };

  std::int64_t byte_size = 0;
  std::vector<Part> parts;

  auto operator<=>(const RecordLayout&) const = default;
};

// Any thread may call it. A `unit` is the file name of a compilation unit, without its folders.
class DebugInfo {
 public:
  // Null if the file has no DWARF, or is no longer the build with that ID, which is in hexadecimal.
  static std::shared_ptr<DebugInfo> open(const std::string& path, const std::string& build_id);

  virtual ~DebugInfo() = default;

  // The layouts of the records that have this name and the parts of `assumed`, and confirm its size and
  // offsets. If none does and it `may_be_wrong`, the others. Units are read, from `unit` on, until one
  // confirms.
  virtual std::vector<RecordLayout> layouts(const std::string& name, const RecordLayout& assumed,
                                            const std::string& unit, bool may_be_wrong) = 0;

  // In that unit, or else in the first that uses plain `char`.
  virtual std::optional<bool> is_char_signed(const std::string& unit) = 0;

  // A local at `pc`, or else a global. Addresses are those of the file, before it is loaded.
  virtual std::optional<VariablePlace> variable(const std::string& unit, std::uint64_t pc,
                                                const VariableKey& key) = 0;

  // The locals at `pc` that, somewhere in their function, fill one ymm or zmm register.
  virtual std::set<std::string> in_wide_registers(const std::string& unit, std::uint64_t pc) = 0;

  // From the unwinding tables, which stay with the code if the DWARF has a file of its own.
  virtual std::optional<FrameRule> frame_rule(const std::string& code_path, std::uint64_t pc) = 0;
};

}  // namespace tensorloupe
