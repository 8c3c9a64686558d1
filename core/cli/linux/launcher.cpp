#include "core/cli/linux/launcher.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/base/text.h"
#include "core/target/loaded_code.h"

namespace tensorloupe::cli {
namespace {

namespace fs = std::filesystem;

// A debugger follows an exec by itself, so this need only know those that fork.
constexpr auto kWrappers = std::to_array<std::string_view>(
    {"sh", "bash", "dash", "zsh", "ksh", "fish", "tcsh", "busybox", "make", "timeout", "time", "xargs",
     "perl", "uv", "pixi", "mamba", "micromamba", "ctest"});
constexpr auto kSystemFolders = std::to_array<std::string_view>({"/bin", "/sbin", "/usr/bin", "/usr/sbin"});
constexpr auto kRuntimes =
    std::to_array<std::string_view>({"libstdc++.", "libc++.", "libgfortran.", "libpython", "blas"});

bool is_wrapper(pid_t pid) {
  std::error_code ignored;
  const Path path = fs::read_symlink(fmt::format("/proc/{}/exe", pid), ignored);
  const std::string name = path.filename();
  if (std::ranges::count(kWrappers, name) != 0) return true;
  if (name.starts_with("python") || std::ranges::count(kSystemFolders, path.parent_path().string()) == 0)
    return false;
  bool may_compute = true;
  attempt([&] {
    BufferMemory none({}, {});
    const LoadedCode code(path, none, [] { return std::nullopt; });
    const std::string_view names = code.section(".dynstr");
    may_compute = std::ranges::any_of(
        kRuntimes, [&](std::string_view runtime) { return names.find(runtime) != std::string_view::npos; });
  });
  return !may_compute;
}

long trace(decltype(PTRACE_CONT) request, pid_t pid, long data = 0) {
  return ptrace(request, pid, nullptr, data);
}

// The ends for reading and for writing.
std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw file_error("make", "a pipe", errno);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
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

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", ignored)) {
    const std::optional<std::int64_t> pid = parse_integer(entry.path().filename().string());
    std::ifstream status(entry.path() / "status");
    for (std::string line; pid && std::getline(status, line);) {
      if (line == fmt::format("PPid:\t{}", getpid())) children.push_back(static_cast<pid_t>(*pid));
    }
  }
  return children;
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
  if (event == PTRACE_EVENT_EXEC && !is_wrapper(pid)) {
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

void Launcher::kill_wrappers() {
  for (const pid_t pid : std::exchange(wrappers_, {})) kill(pid, SIGKILL);
}

void Launcher::kill_descendants() {
  for (std::vector<pid_t> children = own_children(); !children.empty(); children = own_children()) {
    // One that belongs to another user stays.
    if (std::ranges::count_if(children, [](pid_t pid) { return kill(pid, SIGKILL) == 0; }) == 0) return;
    if (waitpid(-1, nullptr, __WALL) < 0) return;
    while (waitpid(-1, nullptr, __WALL | WNOHANG) > 0) continue;
  }
}

}  // namespace tensorloupe::cli
