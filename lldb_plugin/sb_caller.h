#pragma once

#include <lldb/API/LLDB.h>

#include <vector>

#include "core/host/caller.h"

namespace tensorloupe::lldb_plugin {

class LldbCaller final : public Caller {
 public:
  LldbCaller(const lldb::SBTarget& target, const lldb::SBFrame& frame) : target_(target), frame_(frame) {}

  std::uint64_t move_count() override;
  void begin_calls() override;
  void end_calls() override;
  Outcome call(Address function, std::span<const std::uint64_t> arguments, Threads threads,
               std::chrono::milliseconds limit) override;

 private:
  void hold_stopped_threads(std::vector<lldb::addr_t>& stops);

  lldb::SBTarget target_;
  lldb::SBFrame frame_;

  // What `end_calls` switches on again.
  std::vector<lldb::SBBreakpoint> breakpoints_;
  std::vector<lldb::SBBreakpointLocation> locations_;
  std::vector<lldb::SBWatchpoint> watchpoints_;
  std::vector<lldb::SBThread> held_;
};

}  // namespace tensorloupe::lldb_plugin
