#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/breakpoints.h"

namespace tensorloupe::lldb_plugin {

// Decides a hit, in the frame that its location names. plugin.cpp defines it.
bool should_stop(const lldb::SBFrame& frame, ProbeId probe, bool is_return);

// For a probe that has none of its own: it exists while this one does.
void adopt_breakpoint(ProbeId probe, const lldb::SBTarget& target, const lldb::SBBreakpoint& breakpoint);

void clear_hidden_breakpoints(ProbeId probe);

class LldbBreakpoints final : public Breakpoints {
 public:
  LldbBreakpoints(const lldb::SBTarget& target, const lldb::SBFrame& frame)
      : target_(target), frame_(frame) {}

  Placed add(const std::string& location, ProbeId probe) override;
  void add_hidden(Address address, ProbeId probe) override;
  void remove_hidden(Address address, ProbeId probe) override;
  Placed watch(Range range, const std::string& c_type, ProbeId probe) override;
  void remove(ProbeId probe) override;
  bool exists(ProbeId probe) override;

 private:
  lldb::SBBreakpoint create(const std::string& location, std::string& function);

  lldb::SBTarget target_;
  lldb::SBFrame frame_;
};

}  // namespace tensorloupe::lldb_plugin
