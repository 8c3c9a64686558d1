#include "core/cli/linux/guard.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "core/target/local_tasks.h"

namespace tensorloupe::cli {
namespace {

using namespace std::chrono_literals;

constexpr pid_t kDismissed = 0;

void kill_tree(pid_t root) {
  kill(root, SIGSTOP);
  for (const std::int64_t child : children_of(root)) kill_tree(static_cast<pid_t>(child));
  kill(root, SIGKILL);
}

// The debugger finds its input at an end once the process stops, and detaches. It lets the process run again
// if that is not safe yet.
void free_process(pid_t pid) {
  bool has_stopped_it = false;
  for (auto status = task_status(pid); status && status->tracer != 0; status = task_status(pid)) {
    const bool must_stop = !std::exchange(has_stopped_it, true) || status->state != 't';
    if (must_stop) kill(pid, SIGSTOP);
    std::this_thread::sleep_for(must_stop ? 250ms : 5ms);
  }
  if (has_stopped_it) kill(pid, SIGCONT);
}

[[noreturn]] void keep_watch(const Descriptor& messages, const Path& folder, std::optional<pid_t> attached) {
  // Neither our process group nor our name may bring it our own end.
  setsid();
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_NAME, "hunt-guard", 0, 0, 0);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (stream != messages.number()) close(stream);
  }
  std::set<pid_t> programs;
  for (pid_t message = 0; read(messages.number(), &message, sizeof message) == sizeof message;) {
    if (message == kDismissed) std::_Exit(0);
    if (message > 0) programs.insert(message);
    if (message < 0) programs.erase(-message);
  }
  for (const pid_t program : programs) kill_tree(program);
  if (attached) free_process(*attached);
  // A debugger may just be adding a file.
  std::error_code failure;
  for (int tries = 0; tries == 0 || (failure && tries < 3); ++tries)
    std::filesystem::remove_all(folder, failure);
  std::_Exit(0);
}

}  // namespace

Guard::Guard(const Path& folder, std::optional<pid_t> attached) {
  auto [read_end, write_end] = make_pipe();
  pid_ = fork();
  if (pid_ < 0) throw file_error("start", "a process", errno);
  if (pid_ == 0) {
    write_end.close();
    keep_watch(read_end, folder, attached);
  }
  messages_ = std::move(write_end);
}

Guard::~Guard() {
  send(kDismissed);
  waitpid(pid_, nullptr, 0);
}

void Guard::send(pid_t message) const { std::ignore = write(messages_.number(), &message, sizeof message); }

}  // namespace tensorloupe::cli
