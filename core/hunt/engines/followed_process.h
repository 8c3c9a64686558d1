#pragma once

#include "core/hunt/engines/float_traps.h"

namespace tensorloupe::hunt {

// One process of a hunt, between two execs: its code, and what happens at each of its stops.
class FollowedProcess {
 public:
  FollowedProcess(ProbeId probe, Judge& judge) : judge_(judge), sites_(probe), calls_(probe) {}

  // False after an exec.
  bool has_program(const std::vector<Module>& modules) const;

  // Takes in the modules that have come and gone. It says what it has found.
  void update_code(const Program& program, Context& context);

  HitResult on_hit(const Program& program, Context& context);
  HitResult on_signal(const Program& program, Context& context);

  const std::set<std::string>& subjects() const { return finders_.subjects(); }

  // Null unless it is under --fast.
  FloatTraps* traps() { return traps_ ? &*traps_ : nullptr; }

 private:
  class StopTracer;

  // What it learns of a module serves until that is unloaded. The debugger takes milliseconds to answer.
  class SymbolCache final : public Symbols {
   public:
    TypePtr find_type(const std::string& name) override { return ask(&Symbols::find_type, name, types_); }
    std::optional<Address> find_symbol(const std::string& name) override {
      return ask(&Symbols::find_symbol, name, addresses_);
    }
    std::optional<std::string> symbol_at(Address address) override {
      return ask(&Symbols::symbol_at, address, names_);
    }

    Symbols* debugger = nullptr;

   private:
    template <class Key, class Result>
    Result ask(auto look_up, const Key& key, std::map<Key, Result>& known) {
      const auto found = known.find(key);
      return found != known.end() ? found->second : known[key] = (debugger->*look_up)(key);
    }

    std::map<std::string, TypePtr> types_;
    std::map<std::string, std::optional<Address>> addresses_;
    std::map<Address, std::optional<std::string>> names_;
  };

  HuntModes modes() const;
  Stop stop_of(const Program& program, Context& context);
  void search(const Module& module, Stop& stop);
  void add_runtime_sites(const LoadedCode& code, const Module& module, Stop& stop);
  bool finish(const std::vector<AwaitedCalls::Ended>& ended, Stop& stop);

  Judge& judge_;
  Sites sites_;
  AwaitedCalls calls_;
  Finders finders_;
  std::optional<FloatTraps> traps_;
  SymbolCache symbols_;
  std::optional<std::uint64_t> program_module_;
  std::set<std::uint64_t> modules_;
  std::optional<Address> environment_;
  Cpu cpu_ = Cpu::X86;
  bool is_local_ = false;
};

}  // namespace tensorloupe::hunt
