// The loop of `tensorloupe hunt`: it listens to the agents or the debugger, passes signals on, and knows when
// to end.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "core/cli/linux/guard.h"
#include "core/cli/linux/hunt_debugger.h"
#include "core/cli/linux/launcher.h"
#include "core/hunt/engines/agent_run.h"
#include "core/hunt/engines/children.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

hunt::AgentPlan agent_plan_of(const HuntPlan& plan) {
  using AtFinding = hunt::AgentPlan::AtFinding;
  return {.request = plan.request,
          .at_finding = plan.request.never_stops ? AtFinding::GoOn
                        : plan.is_interactive()  ? AtFinding::AwaitDebugger
                        : plan.waits_for_ranks() ? AtFinding::Leave
                                                 : AtFinding::Hold,
          .has_trace_for_each_rank = !plan.rank};
}

// The names of those at and under `pid` that may still compute, or start a program that does.
void add_unfinished(std::int64_t pid, std::vector<std::string>& names) {
  const Path program = program_of(pid);
  const std::string name = program.filename();
  if (!program.empty() && (hunt::runs_others(name) || !hunt::is_system_tool(program))) names.push_back(name);
  for (const std::int64_t child : children_of(pid)) add_unfinished(child, names);
}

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
    plan_.attach ? attach(*plan_.attach) : launch();
    while (debugger_ || (launcher_ && !must_end() && (!status_ || awaits_background()))) {
      take_signal();
      reap();
      listen();
      // A debugger ends once its program has.
      if (must_end() && debugger_ && !debugger_->is_leaving() && !std::exchange(has_killed_, true))
        kill(debugger_->target(), SIGKILL);
    }
    if (has_quit_ && launcher_) record_.lose("", "the debugger was left before the program's end");
    if (launcher_ && must_end()) Launcher::kill_descendants();
    if (agents_) sum_up(*agents_);
    const bool has_shared_signal = status_ && WIFSIGNALED(*status_) && received_.contains(WTERMSIG(*status_));
    return has_shared_signal && status_ ? WTERMSIG(*status_) : 0;
  }

 private:
  void attach(pid_t target) {
    debugger_.emplace(plan_, target, folder_.path(), std::nullopt);
    for (const std::int64_t child : children_of(target)) {
      if (const auto name = child == getpid() ? std::nullopt : hunt::work_in_child(child, false))
        record_.lose(*name, hunt::kChildNotFollowed);
    }
  }

  void launch() {
    ChildSetup setup{plan_.program};
    if (plan_.uses_agent) {
      const auto value_of = [](const std::string& name) {
        const char* const value = std::getenv(name.c_str());
        return value == nullptr ? std::nullopt : std::optional<std::string>(value);
      };
      setup.variables = agents_.emplace(extension_folder(), agent_plan_of(plan_)).variables(value_of);
    }
    const pid_t pid = launcher_.emplace(setup, first_mask_, !plan_.uses_agent).pid();
    guard_.add_program(pid);
    if (!plan_.uses_agent) start_debugger(pid);
  }

  void start_debugger(pid_t target) {
    debugger_.emplace(plan_, target, folder_.path(),
                      agents_ ? std::optional(agents_->channel_path()) : std::nullopt);
    if (plan_.is_interactive()) guard_.add_program(debugger_->pid());
  }

  void listen() {
    if (debugger_) debugger_->poll(record_);
    for (const json::Json& line : agents_ ? agents_->poll() : std::vector<json::Json>()) {
      if (plan_.is_interactive() && line.at("event") == "finding" && line.contains("stopped_thread") &&
          !record_.has_finding() && !debugger_)
        start_debugger(line.at("pid"));
      record_.is_quiet = debugger_.has_value();
      record_.add(line, "");
    }
  }

  std::vector<std::string> background() const {
    std::vector<std::string> names;
    for (const std::int64_t child : children_of(getpid())) {
      if (child != guard_.pid()) add_unfinished(child, names);
    }
    return names;
  }

  // What the program has left behind is followed as long as it does something.
  bool awaits_background() {
    if (!agents_ || !received_.empty() || background().empty()) return false;
    if (const std::int64_t progress = agents_->progress(); std::exchange(progress_, progress) != progress)
      progressed_at_ = Clock::now();
    return Clock::now() - progressed_at_ < 2s;
  }

  void sum_up(hunt::AgentRun& agents) {
    listen();
    for (const std::string& name : background()) agents.add_unchecked("it runs on in the background", name);
    record_.is_quiet = has_quit_;
    for (const json::Json& line : agents.finish()) record_.add(line, "");
    record_.add(
        {{"event", "summary"}, {"text", "tensor-hunt: " + agents.summary_text()}, {"hunt", agents.state()}},
        "");
  }

  // What a terminal sends has reached the program already, as that is in our process group.
  void take_signal() {
    siginfo_t sent{};
    const timespec tick{0, std::chrono::nanoseconds(kPollInterval).count()};
    const int number = sigtimedwait(&signals_, &sent, &tick);
    if (number < 0 || number == SIGCHLD || number == SIGPIPE) return;
    received_.insert(number);
    if (plan_.attach && debugger_ && !plan_.is_interactive()) debugger_->ask_to_leave();
    if (sent.si_code != SI_KERNEL && launcher_ && !status_) kill(launcher_->pid(), number);
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;) {
      guard_.remove_program(pid);
      // The program may have ended at a finding.
      listen();
      if (debugger_ && pid == debugger_->pid()) {
        debugger_->finish(status, record_);
        // The user has left the prompt while the program lives.
        has_quit_ = plan_.is_interactive() && !status_ && kill(debugger_->target(), 0) == 0;
        debugger_.reset();
      } else if (launcher_ && pid == launcher_->pid()) {
        status_ = status;
        if (!must_end() && !has_stopping_finding()) record_.note_end(status);
        if (WIFSIGNALED(status) && received_.contains(WTERMSIG(status))) pass_to_orphans(WTERMSIG(status));
      }
    }
  }

  // A shell that a signal has ended leaves its program behind. A terminal's signal has reached that too.
  void pass_to_orphans(int number) const {
    for (const std::int64_t child : children_of(getpid())) {
      if (agents_ && child != guard_.pid() && number != SIGINT) kill(static_cast<pid_t>(child), number);
    }
  }

  bool has_stopping_finding() const { return record_.has_finding() && !plan_.request.never_stops; }

  bool must_end() {
    if (is_ending_ || !launcher_) return is_ending_;
    if (plan_.is_interactive() && (debugger_ || has_quit_ || has_stopping_finding()))
      return is_ending_ = !debugger_ || (!agents_ && record_.has_failed());
    // The program of an agent that has failed runs on.
    if (record_.has_failed() && !agents_) return is_ending_ = true;
    if (!has_stopping_finding()) return false;
    const Clock::time_point now = Clock::now();
    if (!found_at_) found_at_ = now;
    // Another rank may be about to tell of an earlier finding.
    if (!plan_.waits_for_ranks() || !plan_.report || !plan_.rank)
      return is_ending_ = !agents_ || plan_.rank || !record_.has_finding_in_rank() || now - *found_at_ > 1s;
    if (now < next_look_) return false;
    next_look_ = now + 500ms;
    attempt([&] { is_ending_ = hunt::have_all_reported(plan_.report->parent_path(), plan_.rank->count); });
    return is_ending_ = is_ending_ || now - *found_at_ > plan_.grace;
  }

  const HuntPlan& plan_;
  HuntRecord& record_;
  ScratchFolder folder_;
  Guard guard_;
  sigset_t signals_{};
  sigset_t first_mask_{};
  std::optional<hunt::AgentRun> agents_;
  std::optional<Launcher> launcher_;
  std::optional<HuntDebugger> debugger_;
  std::optional<int> status_;
  std::set<int> received_;
  std::optional<Clock::time_point> found_at_;
  Clock::time_point next_look_;
  std::int64_t progress_ = -1;
  Clock::time_point progressed_at_;
  bool has_killed_ = false;
  bool has_quit_ = false;
  bool is_ending_ = false;
};

}  // namespace

int supervise(const HuntPlan& plan, HuntRecord& record) {
  Supervisor supervisor(plan, record);
  try {
    return supervisor.run();
  } catch (const Error&) {
    if (!plan.attach) Launcher::kill_descendants();
    throw;
  }
}

}  // namespace tensorloupe::cli
