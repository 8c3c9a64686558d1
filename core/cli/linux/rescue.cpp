#include "core/cli/linux/rescue.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "core/base/cpu.h"
#include "core/hunt/engines/float_control.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::cli {
namespace {

using namespace std::chrono_literals;

// A page that has been written to is no longer the file's own, so few need a look.
void remove_breakpoints(pid_t process) {
  constexpr std::string_view kBreakpoint = breakpoint_of(kOwnCpu);
  constexpr std::uint64_t kIsFilePage = std::uint64_t{1} << 61;
  const std::int64_t page_size = getpagesize();
  const Descriptor memory(open(fmt::format("/proc/{}/mem", process).c_str(), O_RDWR | O_CLOEXEC));
  const Descriptor pages = Descriptor::for_reading(fmt::format("/proc/{}/pagemap", process));
  std::ifstream mappings(fmt::format("/proc/{}/maps", process));
  for (std::string line; std::getline(mappings, line);) {
    std::istringstream fields(line);
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t inode = 0;
    std::int64_t offset = 0;
    std::string access;
    std::string device;
    std::string path;
    char dash = 0;
    fields >> std::hex >> begin >> dash >> end >> access >> offset >> device >> std::dec >> inode >> std::ws;
    if (!std::getline(fields, path) || access != "r-xp" || inode == 0) continue;
    const Descriptor file = Descriptor::for_reading(path);
    for (auto page = static_cast<std::int64_t>(begin); std::cmp_less(page, end);
         page += page_size, offset += page_size) {
      std::uint64_t flags = 0;
      pages.read_at(page / page_size * 8, std::as_writable_bytes(std::span(&flags, 1)));
      if (flags >> 62 == 0 || (flags & kIsFilePage) != 0) continue;
      std::string ours(page_size, '\0');
      std::string theirs(page_size, '\0');
      const std::int64_t size = std::min(file.read_at(offset, std::as_writable_bytes(std::span(ours))),
                                         memory.read_at(page, std::as_writable_bytes(std::span(theirs))));
      for (std::int64_t i = 0; i < size; i += std::ssize(kBreakpoint)) {
        if (std::string_view(theirs).substr(i).starts_with(kBreakpoint))
          std::ignore = pwrite(memory.number(), &ours[i], kBreakpoint.size(), page + i);
      }
    }
  }
}

void mask_traps([[maybe_unused]] pid_t thread) {
#ifdef __x86_64__
  if (ptrace(PTRACE_SEIZE, thread, nullptr, 0) != 0) return;
  ptrace(PTRACE_INTERRUPT, thread, nullptr, 0);
  siginfo_t event{};
  // Its end is left for its parent to see, who may be we.
  waitid(P_PID, thread, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL);
  if (user_fpregs_struct registers{}; ptrace(PTRACE_GETFPREGS, thread, nullptr, &registers) == 0) {
    registers.mxcsr |= hunt::unwanted_traps(registers.cwd);
    ptrace(PTRACE_SETFPREGS, thread, nullptr, &registers);
  }
  ptrace(PTRACE_DETACH, thread, nullptr, 0);
#endif
}

}  // namespace

void stop_at_close(const Descriptor& read_end, pid_t process) {
  fcntl(read_end.number(), F_SETOWN, process);
  fcntl(read_end.number(), F_SETSIG, SIGSTOP);
  fcntl(read_end.number(), F_SETFL, O_ASYNC);
}

void rescue(pid_t process, bool has_traps) {
  // LLDB's server outlives it by a moment.
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  for (bool is_traced = true; is_traced && std::chrono::steady_clock::now() < deadline;) {
    is_traced = task_status(process).value_or(TaskStatus{}).tracer != 0;
    kill(process, SIGSTOP);
    if (is_traced) std::this_thread::sleep_for(1ms);
  }
  remove_breakpoints(process);
  for (const std::int64_t thread : has_traps ? threads_of(process) : std::vector<std::int64_t>())
    mask_traps(static_cast<pid_t>(thread));
  kill(process, SIGCONT);
}

}  // namespace tensorloupe::cli
