#pragma once

#include <lldb/API/LLDB.h>

#include <array>
#include <map>
#include <optional>
#include <set>

#include "core/base/address.h"

namespace tensorloupe::lldb_plugin {

// Keeps one out of `breakpoint list`, and safe from commands for all breakpoints.
void hide(lldb::SBTarget& target, lldb::SBBreakpoint& breakpoint);
bool is_hidden(lldb::SBBreakpoint breakpoint);

// The breakpoints at addresses that a probe sets for itself. None may outlive its code.
//
// LLDB ties one in a module to that module. One in generated code it would set again wherever that address is
// mapped, after an exec or in the next run. So those are checked whenever the loader reports.
class HiddenBreakpoints {
 public:
  void add(lldb::SBTarget target, Address address, lldb::SBBreakpointHitCallback callback, void* baton);

  // `thread` is the one whose hit is being decided.
  void remove(Address address, const lldb::SBThread& thread);

  void clear();

 private:
  using Code = std::array<std::byte, 16>;

  struct Hidden {
    lldb::SBBreakpoint breakpoint;
    std::optional<Code> generated;
  };

  static bool on_load(void* baton, lldb::SBProcess& process, lldb::SBThread& thread,
                      lldb::SBBreakpointLocation& location);

  lldb::SBTarget target_;
  std::map<Address, Hidden> all_;
  std::set<Address> unloaded_;
  std::size_t disabled_ = 0;  // At most, since those were last deleted.
  lldb::SBBreakpoint guard_;
};

}  // namespace tensorloupe::lldb_plugin
