#pragma once

#include <map>
#include <utility>

#include "core/host/debugger.h"
#include "core/operations/operations.h"

namespace tensorloupe::hunt {

// One process's sites, and the breakpoints at their entries.
class Sites {
 public:
  // For a site that stays as long as the process does.
  static constexpr std::uint64_t kNoModule = 0;

  explicit Sites(ProbeId probe) : probe_(probe) {}

  // A linker may have folded two functions into one. The first site stays.
  void add(Site site, std::uint64_t module, bool is_enabled, Debugger& debugger) {
    const Address entry = site.code.begin;
    if (sites_.emplace(entry, Placed{std::move(site), module}).second)
      set_enabled(entry, is_enabled, debugger);
  }

  void set_enabled(Address entry, bool is_enabled, Debugger& debugger) {
    const auto found = sites_.find(entry);
    if (found == sites_.end() || std::exchange(found->second.is_enabled, is_enabled) == is_enabled) return;
    if (is_enabled) return debugger.breakpoints().add_hidden(entry, probe_);
    debugger.breakpoints().remove_hidden(entry, probe_);
  }

  void forget_module(std::uint64_t module, Debugger& debugger) {
    for (const auto& [entry, placed] : sites_) {
      if (placed.module == module) set_enabled(entry, false, debugger);
    }
    std::erase_if(sites_, [&](const auto& entry) { return entry.second.module == module; });
  }

  // Null if none starts there.
  const Site* at(Address entry) const {
    const auto found = sites_.find(entry);
    return found == sites_.end() ? nullptr : &found->second.site;
  }

 private:
  struct Placed {
    Site site;
    std::uint64_t module;
    bool is_enabled = false;
  };

  ProbeId probe_;
  std::map<Address, Placed> sites_;
};

}  // namespace tensorloupe::hunt
