// The debugger passes every signal to the program, so its one `continue` lasts until a finding or the end. To
// get it back early we send SIGSTOP, which it keeps from the program.
#include "core/cli/hunt_debugger.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "core/base/text.h"
#include "core/syntax/syntax.h"

namespace tensorloupe::cli {
namespace {

using namespace std::chrono_literals;

// Under --fast, a detach is refused while a thread may switch its traps on again.
constexpr int kDetachTries = 40;

std::vector<std::string> last_commands(const HuntPlan& plan) {
  if (!plan.detaches()) return {"kill", "tensor-hunt --off"};
  std::vector<std::string> commands{"tensor-hunt --off", "detach"};
  for (int tries = 1; tries < kDetachTries && plan.options.has("fast"); ++tries)
    commands.insert(commands.end(), {"continue", "detach"});
  return commands;
}

}  // namespace

HuntDebugger::HuntDebugger(const HuntPlan& plan, pid_t target, bool replaces_trace)
    : plan_(plan), target_(target) {
  const std::string hunt = hunt_command(replaces_trace);
  ChildSetup setup = plan.debugger.is_gdb() ? gdb_setup(hunt) : lldb_setup(hunt);
  if (!plan.is_interactive()) setup.output = folder_ / "output";
  pid_ = start_child(setup);
}

std::string HuntDebugger::hunt_command(bool replaces_trace) const {
  Arguments options = plan_.options;
  if (replaces_trace && options.has("to")) options.set("force", "");
  std::string line = "tensor-hunt --log " + quoted_value((folder_ / "log").string());
  for (const Option& option : arming_options()) {
    if (const std::optional<std::string> value = options.value(option.name))
      line += fmt::format(" --{} {}", option.name, option.placeholder.empty() ? "" : quoted_value(*value));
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
  if (plan_.detaches()) commands.emplace_back("handle SIGSTOP stop nopass");
  if (!plan_.attach) commands.push_back(fmt::format("shell kill -CONT {}", target_));
  commands.insert(commands.end(), {hunt, "continue"});
  const Path script = write_script("start", commands);
  if (plan_.is_interactive())
    return {{plan_.debugger.path, "-q", "-iex", "set pagination off", "-x", script}};
  commands = last_commands(plan_);
  commands.insert(commands.begin(), "source " + script.string());
  return plan_.debugger.batch(commands);
}

ChildSetup HuntDebugger::lldb_setup(const std::string& hunt) const {
  constexpr std::string_view kPass = "process handle --stop false --notify false --pass true SIGCONT";
  constexpr std::string_view kOthers =
      " SIGHUP SIGINT SIGQUIT SIGILL SIGABRT SIGBUS SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM SIGTERM SIGCHLD "
      "SIGTSTP SIGTTIN SIGTTOU"
      " SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGIO SIGPWR SIGSYS";
  std::vector<std::string> commands{load_command(DebuggerKind::Lldb),
                                    "settings set target.process.stop-on-exec false",
                                    fmt::format("process attach --pid {}", target_), std::string(kPass)};
  if (!plan_.is_interactive())
    commands.back() += fmt::format("{}{}{}", kOthers, plan_.options.has("fast") ? "" : " SIGFPE",
                                   plan_.detaches() ? "" : " SIGSTOP");
  if (!plan_.attach) commands.push_back(fmt::format("platform shell kill -CONT {}", target_));
  commands.insert(commands.end(), {hunt, "continue"});
  const std::string start = lldb_word(write_script("start", commands).string());
  if (plan_.is_interactive())
    return {{plan_.debugger.path, "-o", "command source --stop-on-continue false " + start}};
  commands = last_commands(plan_);
  commands.insert(commands.begin(), "command source --stop-on-error true --stop-on-continue false " + start);
  return plan_.debugger.batch({"command source --stop-on-error false --stop-on-continue false " +
                               lldb_word(write_script("all", commands).string())});
}

void HuntDebugger::poll(HuntRecord& record) {
  std::string text;
  attempt([&] { text = open_file(folder_ / "log").from(logged_bytes_).text(); });
  text.resize(text.rfind('\n') + 1);
  logged_bytes_ += std::ssize(text);
  const auto now = std::chrono::steady_clock::now();
  if (std::exchange(was_refused_, false) ||
      (must_stop_ && is_armed_ && !is_leaving() && text.empty() && (!last_stop_ || now - *last_stop_ > 2s))) {
    kill(target_, SIGSTOP);
    last_stop_ = now;
  }
  for (const std::string& line : lines_of(text)) {
    const json::Json logged = json::Json::parse(line);
    is_armed_ = true;
    has_finding_ = has_finding_ || logged["event"] == "finding";
    has_summary_ = has_summary_ || logged["event"] == "summary";
    was_refused_ = logged["event"] == "detach_refused" && !plan_.is_interactive();
    record.add(logged);
  }
}

void HuntDebugger::finish(HuntRecord& record) {
  must_stop_ = was_refused_ = false;
  poll(record);
  // It may have left just before our signal came.
  if (last_stop_) kill(target_, SIGCONT);
  if (has_summary_ || (is_armed_ && plan_.is_interactive())) return;
  std::string complaint;
  attempt([&] { complaint = complaint_in(open_file(folder_ / "output").text()); });
  const bool is_denied =
      complaint.find("permitted") != std::string::npos || complaint.find("ptrace") != std::string::npos;
  record.fail({ErrorKind::NoProcess,
               fmt::format("{} {} process {}{}{}", plan_.debugger.path.filename().string(),
                           is_armed_ ? "has lost" : "could not hunt in", target_,
                           complaint.empty() ? "" : ": ", complaint),
               !is_denied ? "run tensorloupe doctor, or try another --debugger"
               : plan_.attach
                   ? "see that no other debugger has it, and run as root or set kernel.yama.ptrace_scope to 0"
                   : "start the program with `exec` in its script, or set kernel.yama.ptrace_scope to 0"});
}

}  // namespace tensorloupe::cli
