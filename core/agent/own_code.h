#pragma once

#include <map>
#include <span>

#include "core/agent/link.h"
#include "core/host/memory.h"
#include "core/host/stack_frame.h"
#include "core/host/symbols.h"

struct Dwfl;
struct Dwfl_Module;

namespace tensorloupe::agent {

// This process's modules, read with libdw at the first need. No file stays open.
class OwnCode final : public Symbols {
 public:
  // A backtrace leaves out the frames of the module that has `hidden`.
  OwnCode(Memory& memory, Address hidden) : memory_(memory), hidden_(hidden) {}

  void update(std::span<const LoadedModule> modules);

  // Its path, or an empty one.
  std::string module_at(Address address) const;

  // The first only unwinds, and the second names what that has found.
  std::vector<Address> places(const Registers& registers);
  std::vector<StackFrame> backtrace(const std::vector<Address>& places);

  TypePtr find_type(const std::string& /*name*/) override { return nullptr; }
  std::optional<Address> find_symbol(const std::string& name) override;
  std::optional<std::string> symbol_at(Address address) override;

 private:
  struct Symbol {
    Range place;
    const char* name;
  };
  struct Module {
    std::string path;
    Range place;
    std::uint64_t key;
    Dwfl_Module* opened = nullptr;
    std::optional<std::vector<Symbol>> symbols;  // By address.
  };

  void open();
  const std::vector<Symbol>& symbols_of(Module& module);
  const Symbol* symbol_around(Address address);
  const std::vector<StackFrame>& frames_at(Address pc);

  Memory& memory_;
  Address hidden_;
  std::vector<Module> modules_;  // The program comes first.
  Dwfl* dwfl_ = nullptr;
  bool is_open_ = false;
  const Registers* registers_ = nullptr;  // During a backtrace.
  std::map<Address, std::vector<StackFrame>> frames_;
  std::map<std::string, std::optional<Address>> addresses_;
};

}  // namespace tensorloupe::agent
