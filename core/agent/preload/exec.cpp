// A program may give its child an environment of its own. The hunt's variables are put back into that.
#include <alloca.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/agent/preload/preload.h"
#include "core/hunt/engines/takes_preload.h"

namespace tensorloupe::agent {
namespace {

void (*exit_callback)();

bool is_variable(const char* entry, const char* name) {
  return std::strncmp(entry, name, std::strlen(name)) == 0 && entry[std::strlen(name)] == '=';
}

// A hunt inside this one has its own channel, which stays.
int follow_exec(const char* path, char* const* words, char* const* given) {
  std::size_t count = 0;
  while (given != nullptr && given[count] != nullptr) ++count;
  const std::array<std::array<const char*, 2>, 3> wanted{{{hunt::kAgentVariable, channel_path()},
                                                          {"LD_PRELOAD", channel().preload_path.data()},
                                                          {"ASAN_OPTIONS", hunt::kAsanOption}}};
  auto** const entries = static_cast<char**>(alloca((count + wanted.size() + 1) * sizeof(char*)));
  std::copy_n(given, count, entries);
  const bool is_reachable = !channel().is_off && can_reach_channel() && access(wanted[1][1], R_OK) == 0;
  if (!is_reachable) channel().has_lost_process = true;
  for (const auto& [name, ours] : wanted) {
    char** const entry =
        std::find_if(entries, entries + count, [name = name](char* one) { return is_variable(one, name); });
    const char* const before = entry == entries + count ? "" : *entry + std::strlen(name) + 1;
    if (!is_reachable || std::strstr(before, ours) != nullptr || (name == wanted[0][0] && *before != '\0'))
      continue;
    if (entry == entries + count) ++count;
    char* end = *entry =
        static_cast<char*>(alloca(std::strlen(name) + std::strlen(before) + std::strlen(ours) + 3));
    for (const char* const part : {name, "=", before, *before == '\0' ? "" : ":", ours})
      end = stpcpy(end, part);
  }
  entries[count] = nullptr;
  const auto pid = static_cast<std::int32_t>(system_call(SYS_getpid));
  const auto is_ours = [&](char* entry) {
    return is_variable(entry, wanted[0][0]) && std::strcmp(std::strchr(entry, '=') + 1, wanted[0][1]) == 0;
  };
  if (is_reachable && std::any_of(entries, entries + count, is_ours))
    hunt::takes_preload(path) ? channel().start_of(pid).store(pid) : append(hunt::Record::Closed, path);
  errno = static_cast<int>(-system_call(SYS_execve, path, words, entries));
  channel().note_started(pid);
  return -1;
}

[[noreturn]] void follow_exit(int status) {
  exit_callback();
  while (true) system_call(SYS_exit_group, status);
}

// The C library calls these directly, so defining them here would not do.
bool redirect(const char* name, const void* replacement) {
  void* const library = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  auto* const code = static_cast<char*>(library == nullptr ? nullptr : dlsym(library, name));
  if (code == nullptr) return false;
  const Jump jump = jump_between(code, replacement);
  char* const page = code - (reinterpret_cast<std::uintptr_t>(code) % getpagesize());
  const std::size_t size = code + jump.size - page;
  if (jump.size == 0 ||
      std::string_view(code, jump.size).find(breakpoint_of(kOwnCpu)) != std::string_view::npos ||
      system_call(SYS_mprotect, page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
    return false;
  std::memcpy(code, jump.bytes.data(), jump.size);
  __builtin___clear_cache(code, code + jump.size);
  system_call(SYS_mprotect, page, size, PROT_READ | PROT_EXEC);
  return true;
}

}  // namespace

void follow_exec_and_exit(void (*before_exit)()) {
  exit_callback = before_exit;
  redirect("_exit", reinterpret_cast<const void*>(follow_exit));
  if (!redirect("execve", reinterpret_cast<const void*>(follow_exec)))
    append(hunt::Record::Failed, "execve cannot be redirected, so a child may run unseen");
}

}  // namespace tensorloupe::agent
