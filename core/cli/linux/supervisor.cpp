// The loop of `tensorloupe hunt`: it gives each program a debugger, passes signals on, and knows when to end.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "core/cli/linux/guard.h"
#include "core/cli/linux/hunt_debugger.h"
#include "core/cli/linux/launcher.h"
#include "core/hunt/engines/children.h"
#include "core/hunt/engines/task_status.h"

namespace tensorloupe::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class Supervisor {
 public:
  Supervisor(const HuntPlan& plan, HuntRecord& record)
      : plan_(plan), record_(record), guard_(folder_.path(), plan.attach) {
    sigemptyset(&signals_);
    for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE})
      sigaddset(&signals_, number);
    std::ignore = std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals_, &first_mask_);
  }

  int run() {
    if (plan_.attach) {
      start_debugger(*plan_.attach);
      for (const std::int64_t child : hunt::children_of(*plan_.attach)) {
        if (const auto name = child == getpid() ? std::nullopt : hunt::work_in_child(child, false))
          record_.lose(*name, hunt::kChildNotFollowed);
      }
    } else {
      guard_.add_program(launcher_.emplace(plan_.program, first_mask_).pid());
    }
    while (!debuggers_.empty() || (launcher_ && !status_ && !must_end())) {
      take_signal();
      for (HuntDebugger& debugger : debuggers_) debugger.poll(record_);
      if (must_end()) end_programs();
      reap();
    }
    if (has_quit_ && launcher_) record_.lose("", "the debugger was left before the program's end");
    if (launcher_ && must_end()) Launcher::kill_descendants();
    if (launcher_) {
      for (const std::string& name : launcher_->unfinished_scripts())
        record_.lose(name, "a script runs on in the background");
      for (const std::string& name : launcher_->remote_starters())
        record_.lose(name, "what it starts elsewhere is not followed; put `tensorloupe hunt --` before that");
    }
    const bool has_shared_signal = status_ && WIFSIGNALED(*status_) && received_.contains(WTERMSIG(*status_));
    return has_shared_signal && status_ ? WTERMSIG(*status_) : 0;
  }

 private:
  void start_debugger(pid_t target) {
    const bool replaces_trace = started_ != 0 && !record_.has_checked();
    if (launcher_) guard_.add_program(target);
    debuggers_.emplace_back(plan_, target, folder_ / std::to_string(++started_), replaces_trace);
    if (launcher_ && plan_.is_interactive()) guard_.add_program(debuggers_.back().pid());
  }

  // What a terminal sends has reached the program already, as that is in our process group.
  void take_signal() {
    siginfo_t sent{};
    const timespec tick{0, std::chrono::nanoseconds(kPollInterval).count()};
    const int number = sigtimedwait(&signals_, &sent, &tick);
    if (number < 0 || number == SIGCHLD || number == SIGPIPE) return;
    received_.insert(number);
    if (plan_.attach) {
      if (!plan_.is_interactive()) debuggers_.front().ask_to_leave();
    } else if (sent.si_code != SI_KERNEL && launcher_ && !status_) {
      kill(launcher_->pid(), number);
    } else if (sent.si_code != SI_KERNEL) {
      for (const HuntDebugger& debugger : debuggers_) kill(debugger.target(), number);
    }
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;) {
      try {
        on_child(pid, status);
      } catch (const Error& error) {
        record_.fail(error);
      }
    }
  }

  void on_child(pid_t pid, int status) {
    if (const auto debugger = std::ranges::find(debuggers_, pid, &HuntDebugger::pid);
        debugger != debuggers_.end()) {
      debugger->finish(status, record_);
      guard_.remove_program(pid);
      if (launcher_ && debugger->target() != launcher_->pid()) guard_.remove_program(debugger->target());
      // The user has left the prompt while the program lives.
      has_quit_ = has_quit_ || (plan_.is_interactive() && !has_ended(debugger->target()));
      debuggers_.erase(debugger);
      return;
    }
    if (launcher_) on_launched(*launcher_, pid, status);
  }

  void on_launched(Launcher& launcher, pid_t pid, int status) {
    // The program may have ended at a finding, of which we must know before its script goes on.
    for (HuntDebugger& debugger : debuggers_) debugger.poll(record_);
    if (has_stopping_finding() || must_end()) launcher.stop_looking();
    if (must_end()) launcher.kill_wrappers();
    if (launcher.on_event(pid, status)) start_debugger(pid);
    if (pid != launcher.pid() || WIFSTOPPED(status)) return;
    status_ = status;
    guard_.remove_program(pid);
    launcher.check_start();
    if (!must_end() && !has_stopping_finding()) record_.note_end(status);
    // A shell that a signal has ended leaves its program behind.
    if (WIFSIGNALED(status) && received_.contains(WTERMSIG(status))) {
      for (const HuntDebugger& debugger : debuggers_) {
        if (debugger.target() != pid && WTERMSIG(status) != SIGINT) kill(debugger.target(), WTERMSIG(status));
      }
    }
  }

  bool has_ended(pid_t target) const {
    return launcher_ && target == launcher_->pid() ? status_.has_value() : kill(target, 0) != 0;
  }

  bool has_stopping_finding() const { return record_.has_finding() && !plan_.options.has("no-stop"); }

  bool must_end() {
    if (is_ending_ || !launcher_) return is_ending_;
    if (plan_.is_interactive())
      return is_ending_ = has_quit_ || record_.has_failed() || (has_stopping_finding() && debuggers_.empty());
    if (record_.has_failed() || (has_stopping_finding() && !plan_.waits_for_ranks()))
      return is_ending_ = true;
    const Clock::time_point now = Clock::now();
    if (!has_stopping_finding() || !plan_.report || !plan_.rank || now < next_look_) return false;
    if (!found_at_) found_at_ = now;
    next_look_ = now + 500ms;
    attempt([&] { is_ending_ = hunt::have_all_reported(plan_.report->parent_path(), plan_.rank->count); });
    return is_ending_ = is_ending_ || now - *found_at_ > plan_.grace;
  }

  // A debugger ends once its program has.
  void end_programs() {
    if (!launcher_) return;
    launcher_->kill_wrappers();
    for (const HuntDebugger& debugger : debuggers_) {
      if (!debugger.is_leaving() && killed_.insert(debugger.target()).second)
        kill(debugger.target(), SIGKILL);
    }
  }

  const HuntPlan& plan_;
  HuntRecord& record_;
  ScratchFolder folder_;
  Guard guard_;
  sigset_t signals_{};
  sigset_t first_mask_{};
  std::optional<Launcher> launcher_;
  std::list<HuntDebugger> debuggers_;
  std::optional<int> status_;
  std::set<int> received_;
  std::set<pid_t> killed_;
  std::optional<Clock::time_point> found_at_;
  Clock::time_point next_look_;
  int started_ = 0;
  bool has_quit_ = false;
  bool is_ending_ = false;
};

}  // namespace

int supervise(const HuntPlan& plan, HuntRecord& record) { return Supervisor(plan, record).run(); }

}  // namespace tensorloupe::cli
