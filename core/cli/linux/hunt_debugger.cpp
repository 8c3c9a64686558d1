// The debugger passes every signal to the program, so a `continue` mostly lasts until a finding or the end.
// To get it back early we send SIGSTOP, which it keeps from the program.
#include "core/cli/linux/hunt_debugger.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "core/base/text.h"
#include "core/cli/linux/rescue.h"
#include "core/syntax/syntax.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::cli {
namespace {

using namespace std::chrono_literals;

// A debugger that took one of these would leave its breakpoints in the program. So it starts with them
// blocked, and we see them pending.
constexpr auto kRequestsToEnd = std::to_array({SIGTERM, SIGHUP, SIGINT, SIGQUIT});

// Under --fast, a detach is refused while a thread may switch its traps on again.
constexpr int kDetachTries = 40;

// After so many in a row at which the program has not moved, it never will.
constexpr int kMostIdleStops = 32;

TaskStatus status_of_task(pid_t pid) { return task_status(pid).value_or(TaskStatus{}); }

// The kernel lets a process open this file only if it may trace the target. A child of ours has the very
// rights of the debugger.
bool is_tracing_denied(pid_t target) {
  const pid_t child = fork();
  if (child == 0)
    std::_Exit(open(fmt::format("/proc/{}/mem", target).c_str(), O_RDONLY | O_CLOEXEC) < 0 ? errno : 0);
  int status = 0;
  return (child > 0 && waitpid(child, &status, 0) == child && WEXITSTATUS(status) == EACCES) ||
         status_of_task(target).tracer != 0;
}

// They follow the script however that ends, and in silence: some fail as a rule, which would hide its error.
std::vector<std::string> last_commands(const HuntPlan& plan) {
  std::vector<std::string> commands{"tensor-hunt --off", "detach"};
  for (int tries = 1; tries < kDetachTries && plan.options.has("fast"); ++tries)
    commands.insert(commands.end(), {"continue", "detach"});
  return commands;
}

}  // namespace

HuntDebugger::HuntDebugger(const HuntPlan& plan, pid_t target, Path folder, std::optional<Path> channel)
    : plan_(plan),
      target_(target),
      program_(status_of_task(target).name),
      folder_(std::move(folder)),
      channel_(std::move(channel)) {
  const std::string hunt = hunt_command();
  ChildSetup setup = plan.debugger.is_gdb() ? gdb_setup(hunt) : lldb_setup(hunt);
  if (plan.is_interactive()) {
    pid_ = start_child(setup);
    return;
  }
  auto [input, commands] = make_pipe();
  commands_ = std::move(commands);
  setup.input = input.number();
  setup.folder = folder_;
  setup.variables["TENSORLOUPE_STOPS"] = folder_ / "stops";
  // A scheduler may send the first two to every process of a job, for the program's sake.
  setup.blocked_signals = {SIGUSR1, SIGUSR2};
  std::ranges::copy(kRequestsToEnd, std::back_inserter(setup.blocked_signals));
  send("");
  auto [lifeline, inherited] = make_pipe();
  fcntl(inherited.number(), F_SETFD, 0);
  lifeline_ = std::move(lifeline);
  pid_ = start_child(setup);
}

std::string HuntDebugger::hunt_command() const {
  const Arguments options = arming_arguments(plan_.options);
  std::string line = "tensor-hunt --log " + quoted_value((folder_ / "log").string());
  if (channel_) return line + " --agent " + quoted_value(channel_->string());
  for (const Option& option : arming_options()) {
    for (const std::string& value : options.values(option.name))
      line += fmt::format(" --{} {}", option.name, option.placeholder.empty() ? "" : quoted_value(value));
  }
  return line;
}

Path HuntDebugger::write_script(std::string_view name, const std::vector<std::string>& commands) const {
  OutputFile file(folder_ / name, false);
  for (const std::string& command : commands) {
    if (command.find_first_of("\r\n") != std::string::npos ||
        (command.starts_with("tensor-hunt") && command.find('`') != std::string::npos))
      throw Error(ErrorKind::Usage,
                  "a debugger would misread a path or a pattern that has a line break or a `",
                  "choose another");
    file.write(command + "\n");
  }
  file.commit();
  return folder_ / name;
}

// An error ends a script, but not the commands on the command line.
ChildSetup HuntDebugger::gdb_setup(const std::string& hunt) const {
  std::vector<std::string> commands{load_command(DebuggerKind::Gdb), "set print thread-events off",
                                    fmt::format("attach {}", target_)};
  commands.emplace_back(plan_.is_interactive() ? "handle SIGCONT nostop noprint"
                                               : "handle all SIGINT nostop noprint pass");
  if (!plan_.is_interactive() || plan_.attach) commands.emplace_back("handle SIGSTOP stop nopass");
  if (!plan_.attach) commands.push_back(fmt::format("shell kill -CONT {}", target_));
  commands.push_back(hunt);
  // If it is killed, they would keep the lifeline open for a while after the process is let go.
  if (plan_.attach) commands.emplace_back("maintenance set worker-threads 0");
  if (plan_.is_interactive()) {
    commands.emplace_back("continue");
    return {{plan_.debugger.path, "-q", "-iex", "set pagination off", "-x", write_script("start", commands)}};
  }
  // GDB cannot be told to pass a SIGTRAP that is the program's own, nor to read a script from a pipe.
  commands.insert(
      commands.end(),
      {"define go-on", "set language c",
       "set $trapped = $_siginfo.si_signo == 5 && ($_siginfo.si_code <= 0 || *(char*)($pc - 1) == -52)",
       "set language auto", "if $trapped", "signal SIGTRAP", "else", "continue", "end", "end", "python",
       "import sys", "for line in sys.stdin:", "  try: gdb.execute(line.strip())",
       "  except gdb.error as error: print(error, file=sys.stderr)", "end", "tensor-hunt --off"});
  const Path script = write_script("start", commands);
  commands = last_commands(plan_);
  commands.insert(commands.begin(), {"source " + script.string(), "set logging file /dev/null",
                                     "set logging redirect on", "set logging enabled on"});
  return plan_.debugger.batch(commands);
}

ChildSetup HuntDebugger::lldb_setup(const std::string& hunt) const {
  constexpr std::string_view kPass = "process handle --stop false --notify false --pass true SIGCONT";
  constexpr std::string_view kOthers =
      " SIGHUP SIGINT SIGQUIT SIGILL SIGABRT SIGBUS SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM SIGTERM SIGCHLD "
      "SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGIO SIGPWR SIGSYS";
  std::vector<std::string> commands{load_command(DebuggerKind::Lldb),
                                    "settings set target.process.stop-on-exec false",
                                    fmt::format("process attach --pid {}", target_), std::string(kPass)};
  if (!plan_.is_interactive()) {
    commands.back() += fmt::format("{}{}", kOthers, plan_.options.has("fast") ? "" : " SIGFPE");
    commands.emplace_back("process handle --pass true SIGTRAP");
  }
  if (!plan_.attach) commands.push_back(fmt::format("platform shell kill -CONT {}", target_));
  const std::string source = "command source --stop-on-continue false --stop-on-error ";
  commands.insert(commands.end(), {hunt, plan_.is_interactive() ? "continue" : source + "false /dev/stdin"});
  if (!plan_.is_interactive()) commands.emplace_back("tensor-hunt --off");
  const std::string start = source + "true " + lldb_word(write_script("start", commands).string());
  if (plan_.is_interactive()) return {{plan_.debugger.path, "-o", start}};
  commands = {
      start,
      source + "false --silent-run true " + lldb_word(write_script("end", last_commands(plan_)).string()),
      "quit"};
  ChildSetup setup =
      plan_.debugger.batch({source + "false " + lldb_word(write_script("all", commands).string())});
  // With it, a stop at a signal would end every script.
  std::erase(setup.words, "--batch");
  return setup;
}

// Once the command is over, the debugger makes a file longer.
void HuntDebugger::send(const std::string& command) const {
  const std::string tell = plan_.debugger.is_gdb() ? R"(shell echo >>"$TENSORLOUPE_STOPS")"
                                                   : "settings write --append --file " +
                                                         lldb_word((folder_ / "stops").string()) + " prompt";
  const std::string lines = command + (command.empty() ? "" : "\n") + tell + "\n";
  std::ignore = write(commands_.number(), lines.data(), lines.size());
}

void HuntDebugger::interrupt_target() {
  kill(target_, SIGSTOP);
  last_interrupt_ = std::chrono::steady_clock::now();
}

void HuntDebugger::rescue_target() {
  if (std::exchange(is_rescued_, true)) return;
  lifeline_.close();
  if (has_stopping_finding_ && !plan_.detaches()) kill(target_, SIGKILL);
  rescue(target_, plan_.options.has("fast"));
}

void HuntDebugger::read_log(HuntRecord& record) {
  std::string text;
  attempt([&] { text = open_file(folder_ / "log").from(logged_bytes_).text(); });
  text.resize(text.rfind('\n') + 1);
  logged_bytes_ += std::ssize(text);
  for (const std::string& line : lines_of(text)) {
    const json::Json logged = json::Json::parse(line);
    is_armed_ = true;
    if (channel_) continue;
    if (logged["event"] == "finding" && !plan_.options.has("no-stop")) has_stopping_finding_ = true;
    if (logged["event"] == "summary") has_summary_ = true;
    if (logged["event"] == "error") must_leave_ = true;
    was_refused_ = logged["event"] == "detach_refused" && !plan_.is_interactive();
    record.add(logged, program_);
  }
}

void HuntDebugger::on_stop(HuntRecord& record) {
  const TaskStatus target = status_of_task(target_);
  const std::optional<std::int64_t> before = std::exchange(context_switches_, target.context_switches);
  if (!before) stop_at_close(lifeline_, target_);
  last_traced_ = std::chrono::steady_clock::now();
  const bool goes_on = target.tracer != 0 && !has_stopping_finding_ && !must_leave_;
  idle_stops_ = before == context_switches_ && target.state != 'Z' ? idle_stops_ + 1 : 0;
  if (goes_on && idle_stops_ < kMostIdleStops)
    return send(plan_.debugger.is_gdb() && before ? "go-on" : "continue");
  if (goes_on) record.lose(program_, name() + " could not let it run, and left it");
  // Of a process that is not our child, we cannot ask how it has ended.
  if (plan_.attach && target.tracer == 0 && !has_summary_ && !is_rescued_)
    record.lose(program_, fmt::format("the process was ended by a signal, or {} has lost it", name()));
  if (target.tracer != 0 && !plan_.detaches() && (has_stopping_finding_ || record.has_failed())) send("kill");
  lifeline_.close();
  commands_.close();
}

// LLDB traces through a server of its own. If that alone is killed, LLDB may wait for ever.
void HuntDebugger::watch_server(HuntRecord& record) {
  const TaskStatus target = status_of_task(target_);
  const auto now = std::chrono::steady_clock::now();
  if (target.tracer != 0) last_traced_ = now;
  const bool is_expected = !target.is_alive() || !commands_.is_open();
  if (target.tracer != 0 || is_rescued_ || (is_expected && now - last_traced_ < 10s)) return;
  rescue_target();
  if (const TaskStatus own = status_of_task(pid_);
      !own.is_alive() || (own.pending & signal_bit(SIGKILL)) != 0)
    return;
  record.lose(program_, name() + " has lost its hold on the program");
  has_lost_server_ = kill(pid_, SIGKILL) == 0;
}

void HuntDebugger::poll(HuntRecord& record) {
  if (std::exchange(was_refused_, false)) interrupt_target();
  std::error_code failure;
  const std::uintmax_t stops = std::filesystem::file_size(folder_ / "stops", failure);
  read_log(record);
  if (stops_ != 0 && !has_summary_ && !plan_.debugger.is_gdb()) watch_server(record);
  if (!commands_.is_open()) return;
  const std::uint64_t pending = status_of_task(pid_).pending;
  for (const int number : kRequestsToEnd) {
    if ((pending & signal_bit(number)) == 0 || is_leaving() || std::exchange(was_signalled_, true)) continue;
    must_leave_ = true;
    record.lose(program_, fmt::format("{} got signal {} ({}), and left the program to run on", name(), number,
                                      strsignal(number)));
  }
  if (!failure && std::exchange(stops_, stops) != stops) return on_stop(record);
  if (must_leave_ && stops_ != 0 && !is_leaving() &&
      (!last_interrupt_ || std::chrono::steady_clock::now() - *last_interrupt_ > 2s))
    interrupt_target();
}

void HuntDebugger::finish(int wait_status, HuntRecord& record) {
  read_log(record);
  if (has_lost_server_) return;
  const bool is_unexpected = commands_.is_open() || WIFSIGNALED(wait_status);
  if (is_armed_ && is_unexpected) {
    rescue_target();
    return record.lose(program_, WIFSIGNALED(wait_status)
                                     ? fmt::format("{} was ended by signal {} ({})", name(),
                                                   WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)))
                                     : name() + " ended before the program");
  }
  // It may have left just before our signal came.
  if (last_interrupt_) kill(target_, SIGCONT);
  if (has_summary_ || (is_armed_ && plan_.is_interactive())) return;
  const std::string complaint = last_errors_in(folder_);
  record.fail(
      {ErrorKind::NoProcess,
       fmt::format("{} {} process {}{}{}", name(), is_armed_ ? "has lost" : "could not hunt in", target_,
                   complaint.empty() ? "" : ": ", complaint),
       is_armed_ || !is_tracing_denied(target_)
           ? "run tensorloupe doctor, or try another --debugger"
           : "see that no other debugger has it, and run as root or set kernel.yama.ptrace_scope to 0"});
}

}  // namespace tensorloupe::cli
