#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "core/base/cpu.h"
#include "core/base/descriptor.h"
#include "core/host/memory.h"

struct Elf;

namespace tensorloupe {

// The ELF file of a loaded module. A debugger takes seconds to list thousands of symbols, and libelf
// milliseconds. What it returns lives as long as this object.
class LoadedCode {
 public:
  struct Symbol {
    std::string_view name;  // For the linker.
    std::uint64_t offset;   // Its address in the file.
    std::int64_t size;
  };

  // Throws unless it is a file for x86-64 or aarch64. `find_text` tells where its .text section is in
  // `memory`, and is given that section's address in the file.
  using FindText = std::function<std::optional<Address>(std::uint64_t offset)>;
  LoadedCode(std::string path, Memory& memory, FindText find_text);

  const std::string& path() const { return path_; }
  Cpu cpu() const { return cpu_; }

  // Those that it defines, exported or not, without the parts that a compiler has split off or cloned.
  std::vector<Symbol> symbols_starting(std::string_view prefix) const;
  std::optional<Symbol> symbol(std::string_view name) const;

  // For each of these functions of other modules, where the loader stores its address. Null if it is not
  // used.
  std::vector<Address> import_slots(const std::vector<std::string_view>& names) const;

  // Empty if there is no such section.
  std::string_view section(std::string_view name) const;

  // These throw unless the process has this very code there: a breakpoint in other code would corrupt it.
  Range place_of(const Symbol& symbol) const { return {Address{symbol.offset + bias()}, symbol.size}; }
  Range text() const;

 private:
  struct Entry {
    const char* name;
    std::uint64_t offset;
    std::int64_t size;
  };

  void list_symbols();
  std::uint64_t bias() const;

  std::string path_;
  Memory& memory_;
  FindText find_text_;
  Descriptor file_;
  Cpu cpu_ = kOwnCpu;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::map<std::uint64_t, std::vector<Entry>> entries_;  // By the first eight bytes of their names.
  mutable std::optional<std::uint64_t> bias_;
};

// Empty if it is no C++ name.
std::string demangled(std::string_view name);

}  // namespace tensorloupe
