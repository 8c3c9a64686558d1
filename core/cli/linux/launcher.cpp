#include "core/cli/linux/launcher.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "core/hunt/engines/children.h"
#include "core/hunt/engines/task_status.h"

namespace tensorloupe::cli {
namespace {

namespace fs = std::filesystem;

// A debugger follows an exec by itself, so this need only know those that fork.
constexpr auto kWrappers = std::to_array<std::string_view>(
    {"sh", "bash", "dash", "zsh", "ksh", "fish", "tcsh", "busybox", "make", "timeout", "time", "xargs",
     "perl", "uv", "pixi", "mamba", "micromamba", "ctest"});

Path program_of(pid_t pid) {
  std::error_code ignored;
  return fs::read_symlink(fmt::format("/proc/{}/exe", pid), ignored);
}

bool is_wrapper(const Path& path) {
  return std::ranges::count(kWrappers, path.filename().string()) != 0 || hunt::is_system_tool(path);
}

long trace(decltype(PTRACE_CONT) request, pid_t pid, long data = 0) {
  return ptrace(request, pid, nullptr, data);
}

[[noreturn]] void become(std::vector<std::string> words, const sigset_t& signal_mask, const Descriptor& go,
                         const Descriptor& failure) {
  // Under Yama, this lets our other children attach.
  prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
  if (char byte = 0; read(go.number(), &byte, 1) != 1) std::_Exit(127);
  sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(words.front().c_str(), pointers.data());
  const int number = errno;
  std::ignore = write(failure.number(), &number, sizeof number);
  std::_Exit(127);
}

}  // namespace

Launcher::Launcher(const std::vector<std::string>& words, const sigset_t& signal_mask)
    : name_(words.front()) {
  auto [wait_end, go_end] = make_pipe();
  auto [failure, failure_end] = make_pipe();
  failure_ = std::move(failure);
  // Orphans come to us, so that we can end them.
  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  pid_ = fork();
  if (pid_ < 0) throw file_error("run", name_, errno);
  if (pid_ == 0) {
    go_end.close();
    become(words, signal_mask, wait_end, failure_end);
  }
  if (trace(PTRACE_SEIZE, pid_,
            PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC) != 0)
    throw Error(ErrorKind::NoProcess, file_error("trace", name_, errno).cause(),
                "a container may need --cap-add SYS_PTRACE");
  wrappers_.insert(pid_);
  std::ignore = write(go_end.number(), "", 1);
}

bool Launcher::on_event(pid_t pid, int status) {
  if (!WIFSTOPPED(status)) {
    wrappers_.erase(pid);
    return false;
  }
  wrappers_.insert(pid);
  const int event = status >> 16;
  const int signal = WSTOPSIG(status);
  const Path program = event == PTRACE_EVENT_EXEC ? program_of(pid) : Path();
  if (hunt::runs_others_elsewhere(program.filename().string()))
    remote_starters_.push_back(program.filename());
  if (event == PTRACE_EVENT_EXEC && !is_wrapper(program)) {
    wrappers_.erase(pid);
    if (is_looking_) kill(pid, SIGSTOP);
    return trace(PTRACE_DETACH, pid) == 0 && is_looking_;
  }
  const bool is_group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
  is_group_stop ? trace(PTRACE_LISTEN, pid) : trace(PTRACE_CONT, pid, event == 0 ? signal : 0);
  return false;
}

void Launcher::check_start() const {
  if (int number = 0; read(failure_.number(), &number, sizeof number) == sizeof number)
    throw Error(ErrorKind::BadFile, file_error("run", name_, number).cause(),
                number == EACCES ? "make it executable, or put its interpreter before it"
                                 : "check its name, and its #! line");
}

std::vector<std::string> Launcher::unfinished_scripts() const {
  std::vector<std::string> names;
  for (const pid_t pid : wrappers_) {
    const std::string name = program_of(pid).filename();
    if (hunt::runs_others(name) || std::ranges::count(kWrappers, name) != 0) names.push_back(name);
  }
  return names;
}

void Launcher::kill_wrappers() {
  for (const pid_t pid : std::exchange(wrappers_, {})) kill(pid, SIGKILL);
}

void Launcher::kill_descendants() {
  // One that belongs to another user stays.
  const auto is_killed = [](std::int64_t pid) { return kill(static_cast<pid_t>(pid), SIGKILL) == 0; };
  while (std::ranges::count_if(hunt::children_of(getpid()), is_killed) != 0) {
    if (waitpid(-1, nullptr, __WALL) < 0) return;
    while (waitpid(-1, nullptr, __WALL | WNOHANG) > 0) continue;
  }
}

}  // namespace tensorloupe::cli
