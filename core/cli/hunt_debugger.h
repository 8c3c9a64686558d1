#pragma once

#include "core/cli/hunt_record.h"

namespace tensorloupe::cli {

// One debugger that hunts in one process. It gets all its commands at the start, and answers through the
// hunt's log.
class HuntDebugger {
 public:
  // With `replaces_trace`, a trace that an earlier program of this hunt has started may go.
  HuntDebugger(const HuntPlan& plan, pid_t target, bool replaces_trace);

  pid_t pid() const { return pid_; }
  pid_t target() const { return target_; }

  // Passes on what it has logged since the last call.
  void poll(HuntRecord& record);

  // Has it detach, at one of the next polls.
  void ask_to_leave() { must_stop_ = true; }

  // Whether it is on its way out by itself.
  bool is_leaving() const { return has_summary_ || (has_finding_ && !plan_.options.has("no-stop")); }

  // After it has ended.
  void finish(HuntRecord& record);

 private:
  std::string hunt_command(bool replaces_trace) const;
  ChildSetup gdb_setup(const std::string& hunt) const;
  ChildSetup lldb_setup(const std::string& hunt) const;
  Path write_script(std::string_view name, const std::vector<std::string>& commands) const;

  const HuntPlan& plan_;
  pid_t target_;
  ScratchFolder folder_;
  pid_t pid_ = 0;
  std::int64_t logged_bytes_ = 0;
  bool is_armed_ = false;
  bool has_finding_ = false;
  bool has_summary_ = false;
  bool must_stop_ = false;
  bool was_refused_ = false;
  std::optional<std::chrono::steady_clock::time_point> last_stop_;
};

}  // namespace tensorloupe::cli
