#include "core/cli/linux/launcher.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "core/target/local_tasks.h"

namespace tensorloupe::cli {
namespace {

long trace(decltype(PTRACE_CONT) request, pid_t pid, long data = 0) {
  return ptrace(request, pid, nullptr, data);
}

[[noreturn]] void become(const ChildSetup& setup, const sigset_t& signal_mask, const Descriptor& go,
                         const Descriptor& failure) {
  // Under Yama, this lets our other children attach.
  prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
  if (char byte = 0; read(go.number(), &byte, 1) != 1) std::_Exit(127);
  sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
  for (const auto& [name, value] : setup.variables) setenv(name.c_str(), value.value_or("").c_str(), 1);
  std::vector<std::string> words = setup.words;
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(words.front().c_str(), pointers.data());
  const int number = errno;
  std::ignore = write(failure.number(), &number, sizeof number);
  std::_Exit(127);
}

void stop_after_exec(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status)) {
    const int event = status >> 16;
    if (event == PTRACE_EVENT_EXEC) {
      kill(pid, SIGSTOP);
      trace(PTRACE_DETACH, pid);
      return;
    }
    trace(PTRACE_CONT, pid, event == 0 ? WSTOPSIG(status) : 0);
  }
}

}  // namespace

Launcher::Launcher(const ChildSetup& setup, const sigset_t& signal_mask, bool for_debugger) {
  const std::string& name = setup.words.front();
  auto [wait_end, go_end] = make_pipe();
  auto [failure, failure_end] = make_pipe();
  // Orphans come to us, so that we can end them.
  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  pid_ = fork();
  if (pid_ < 0) throw file_error("run", name, errno);
  if (pid_ == 0) {
    go_end.close();
    become(setup, signal_mask, wait_end, failure_end);
  }
  failure_end.close();
  if (for_debugger && trace(PTRACE_SEIZE, pid_, PTRACE_O_TRACEEXEC) != 0)
    throw Error(ErrorKind::NoProcess, file_error("trace", name, errno).cause(),
                "a container may need --cap-add SYS_PTRACE");
  std::ignore = write(go_end.number(), "", 1);
  if (for_debugger) stop_after_exec(pid_);
  if (int number = 0; read(failure.number(), &number, sizeof number) == sizeof number)
    throw Error(ErrorKind::BadFile, file_error("run", name, number).cause(),
                number == EACCES ? "make it executable, or put its interpreter before it"
                                 : "check its name, and its #! line");
}

void Launcher::kill_descendants() {
  // One that belongs to another user stays.
  const auto is_killed = [](std::int64_t pid) { return kill(static_cast<pid_t>(pid), SIGKILL) == 0; };
  while (std::ranges::count_if(children_of(getpid()), is_killed) != 0) {
    if (waitpid(-1, nullptr, __WALL) < 0) return;
    while (waitpid(-1, nullptr, __WALL | WNOHANG) > 0) continue;
  }
}

}  // namespace tensorloupe::cli
