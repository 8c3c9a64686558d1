#pragma once

#include "core/cli/hunt_record.h"

namespace tensorloupe::cli {

// One debugger that hunts in one process. It answers through the hunt's log, and at each stop waits to be
// told whether to go on.
class HuntDebugger {
 public:
  // `folder` is empty, and for its files. With `channel`, it only shows what that agent finds.
  HuntDebugger(const HuntPlan& plan, pid_t target, Path folder, std::optional<Path> channel);

  pid_t pid() const { return pid_; }
  pid_t target() const { return target_; }

  // Passes on what it has logged since the last call, and tells it what to do next.
  void poll(HuntRecord& record);

  // Has it detach, at one of the next polls.
  void ask_to_leave() { must_leave_ = true; }

  // Whether it is on its way out by itself.
  bool is_leaving() const { return has_summary_ || has_stopping_finding_; }

  // After it has ended, with the status that waitpid gives.
  void finish(int wait_status, HuntRecord& record);

 private:
  std::string hunt_command() const;
  ChildSetup gdb_setup(const std::string& hunt) const;
  ChildSetup lldb_setup(const std::string& hunt) const;
  Path write_script(std::string_view name, const std::vector<std::string>& commands) const;
  std::string name() const { return plan_.debugger.path.filename(); }

  void read_log(HuntRecord& record);
  void watch_server(HuntRecord& record);
  void on_stop(HuntRecord& record);
  void send(const std::string& command) const;
  void interrupt_target();
  void rescue_target();

  const HuntPlan& plan_;
  pid_t target_;
  std::string program_;
  Path folder_;
  std::optional<Path> channel_;
  pid_t pid_ = 0;
  Descriptor commands_;  // Once this is closed, the debugger detaches at its next stop, and ends.
  Descriptor lifeline_;  // A pipe whose other end it holds while it lives.
  std::int64_t logged_bytes_ = 0;
  std::uintmax_t stops_ = 0;
  std::optional<std::int64_t> context_switches_;  // The target's, at the stop before.
  int idle_stops_ = 0;
  bool is_armed_ = false;
  bool has_lost_server_ = false;
  bool is_rescued_ = false;
  bool has_stopping_finding_ = false;
  bool has_summary_ = false;
  bool must_leave_ = false;
  bool was_signalled_ = false;
  bool was_refused_ = false;
  std::chrono::steady_clock::time_point last_traced_;
  std::optional<std::chrono::steady_clock::time_point> last_interrupt_;
};

}  // namespace tensorloupe::cli
