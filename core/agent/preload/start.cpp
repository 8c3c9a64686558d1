// Follows the modules of the process, and loads the agent once one of them has a mark.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <span>

#include "core/agent/preload/preload.h"

namespace tensorloupe::agent {

Callbacks tensorloupe_callbacks;

namespace {

constexpr std::size_t kMostModules = 1 << 12;

struct Modules {
  std::array<LoadedModule, kMostModules> all;
  std::size_t count;
  unsigned long long changes;  // The loader's count of loads and unloads.
};

Modules known;
Modules found;
std::array<char, PATH_MAX> program;
long first_pid;  // 0 unless this process is hunted.
bool has_tried_agent;
std::atomic<bool> is_sweeping;
std::atomic<bool> must_sweep;
[[gnu::tls_model("initial-exec")]] thread_local ThreadState thread_state;

int add_module(dl_phdr_info* loaded, std::size_t /*size*/, void* /*data*/) {
  found.changes = loaded->dlpi_adds + loaded->dlpi_subs;
  if (found.changes == known.changes || found.count == kMostModules) return 1;
  const char* const path =
      found.count == 0 && *loaded->dlpi_name == '\0' ? program.data() : loaded->dlpi_name;
  LoadedModule module{path, loaded->dlpi_addr, UINT64_MAX, 0, loaded->dlpi_addr};
  const auto mix = [&](std::uint64_t word) { module.key = (module.key ^ word) * 0x100'0000'01b3; };
  for (const char* letter = path; *letter != '\0'; ++letter) mix(*letter);
  for (const ElfW(Phdr) & segment : std::span(loaded->dlpi_phdr, loaded->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    module.begin = std::min(module.begin, module.bias + segment.p_vaddr);
    module.end = std::max(module.end, module.bias + segment.p_vaddr + segment.p_memsz);
    mix(segment.p_memsz);
  }
  if (module.begin != getauxval(AT_SYSINFO_EHDR)) found.all[found.count++] = module;
  return 0;
}

// Returns whether a new module has a mark.
bool list_modules() {
  found.count = 0;
  dl_iterate_phdr(add_module, nullptr);
  if (found.changes == known.changes) return false;
  if (found.count == kMostModules) append(hunt::Record::Failed, "it has too many libraries");
  bool has_news = false;
  const std::span before = std::span(known.all).first(known.count);
  for (LoadedModule& module : std::span(found.all).first(found.count)) {
    const auto same = std::ranges::find(before, module.key, &LoadedModule::key);
    module.is_marked = same != before.end() ? same->is_marked : has_mark(module.path);
    has_news = has_news || (module.is_marked && same == before.end());
  }
  std::copy_n(found.all.begin(), known.count = found.count, known.all.begin());
  known.changes = found.changes;
  return has_news;
}

void load_agent() {
  static const Preload preload{&channel(),
                               &environ,
                               program.data(),
                               append,
                               []() -> ThreadState& { return thread_state; },
                               tensorloupe_call,
                               tensorloupe_signal,
                               tensorloupe_thread,
                               tensorloupe_stop_in,
                               call_out};
  has_tried_agent = true;
  void* const agent = dlmopen(LM_ID_NEWLM, channel().agent_path.data(), RTLD_NOW);
  auto* const start =
      reinterpret_cast<StartFunction*>(agent == nullptr ? nullptr : dlsym(agent, kStartFunction));
  if (start == nullptr) return append(hunt::Record::Failed, dlerror());
  if (!start(preload, tensorloupe_callbacks)) return;
  pthread_atfork(
      tensorloupe_callbacks.before_fork, [] { tensorloupe_callbacks.after_fork(false); },
      [] { tensorloupe_callbacks.after_fork(true); });
}

// A thread that finds another at it does not wait, since it may hold the loader's lock.
void sweep() {
  const int error = errno;
  int cancels = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
  must_sweep = true;
  while (must_sweep && !channel().is_off && !is_sweeping.exchange(true)) {
    must_sweep = false;
    const unsigned long long changes = known.changes;
    if ((list_modules() || channel().wants_all) && !has_tried_agent) load_agent();
    if (tensorloupe_callbacks.on_modules != nullptr && known.changes != changes)
      tensorloupe_callbacks.on_modules(known.all.data(), known.count);
    is_sweeping = false;
  }
  pthread_setcancelstate(cancels, nullptr);
  errno = error;
}

void finish() {
  if (tensorloupe_callbacks.on_exit != nullptr) tensorloupe_callbacks.on_exit();
}

[[gnu::constructor]] void start() {
  const int error = errno;
  if (open_channel(std::getenv(hunt::kAgentVariable)) != nullptr) {
    system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program.data(), program.size() - 1);
    append(hunt::Record::Started, program.data());
    follow_exec_and_exit(finish);
    first_pid = system_call(SYS_getpid);
    channel().note_started(static_cast<std::int32_t>(first_pid));
    sweep();
  }
  errno = error;
}

// A program that is built for gprof has its own __gmon_start__. In a fork, the loader's lock may be lost.
[[gnu::destructor]] void end() {
  if (first_pid == system_call(SYS_getpid) && !is_sweeping.exchange(true) && list_modules())
    append(hunt::Record::Failed, "a library was loaded unseen, as in a program that is built with -pg");
  finish();
}

}  // namespace
}  // namespace tensorloupe::agent

// Each module calls this as it starts, after its relocation and before its constructors.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  if (tensorloupe::agent::first_pid != 0) tensorloupe::agent::sweep();
}
