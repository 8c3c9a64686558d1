#include "core/hunt/engines/children.h"

#include <algorithm>
#include <sstream>
#include <thread>

#include "core/base/text.h"
#include "core/syntax/glob.h"
#include "core/target/loaded_code.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::hunt {
namespace {

constexpr auto kSystemFolders = std::to_array<std::string_view>({"/usr/bin", "/usr/sbin", "/bin", "/sbin"});
constexpr auto kShells = std::to_array<std::string_view>({"sh", "bash", "dash"});

// A user's program may well be called test, so that name says nothing.
bool is_harmless_tool(const std::string& program) {
  const std::string name = Path(program).filename();
  if (runs_others(name) || name == "test") return false;
  if (name != program) return is_system_tool(real_path(program));
  return std::ranges::any_of(kSystemFolders, [&](std::string_view folder) {
    std::error_code ignored;
    return std::filesystem::exists(Path(folder) / name, ignored) &&
           is_system_tool(real_path(Path(folder) / name));
  });
}

// Every word that could be in a command's place must be a tool.
std::optional<std::string> work_in_script(std::string script) {
  constexpr auto kBuiltIns = std::to_array<std::string_view>({"cd", "exit", "test", "type", "ulimit"});
  for (std::size_t at = 0; (at = script.find(">&", at)) != std::string::npos;) script[++at] = ' ';
  std::ranges::replace_if(
      script, [](char c) { return std::string_view("|&;()`").find(c) != std::string::npos; }, '\n');
  std::istringstream commands(script);
  for (std::string command; std::getline(commands, command);) {
    std::istringstream words(command);
    std::string word;
    while (words >> word && word.find('=') != std::string::npos) word.clear();
    if (!word.empty() && std::ranges::count(kBuiltIns, word) == 0 && !is_harmless_tool(word))
      return Path(word).filename();
  }
  return std::nullopt;
}

}  // namespace

bool is_system_tool(const Path& program) {
  constexpr auto kRuntimes =
      std::to_array<std::string_view>({"libstdc++.", "libc++.", "libgfortran.", "libpython", "blas"});
  if (program.filename().string().starts_with("python") ||
      std::ranges::count(kSystemFolders, program.parent_path().string()) == 0)
    return false;
  bool may_compute = true;
  attempt([&] {
    BufferMemory none({}, {});
    const LoadedCode code(program, none, [](std::uint64_t) { return std::nullopt; });
    const std::string_view names = code.section(".dynstr");
    may_compute = std::ranges::any_of(
        kRuntimes, [&](std::string_view runtime) { return names.find(runtime) != std::string_view::npos; });
  });
  return !may_compute;
}

bool runs_others(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"awk",     "bash",   "busybox", "chroot",  "chrt",    "dash",    "env",    "find", "fish",
       "flock",   "gawk",   "gmake",   "ionice",  "java",    "ksh",     "lua",    "make", "mawk",
       "mpiexec", "mpirun", "nice",    "nohup",   "numactl", "orterun", "perl",   "php",  "prlimit",
       "ruby",    "script", "setarch", "setsid",  "sh",      "stdbuf",  "strace", "su",   "sudo",
       "taskset", "tcsh",   "time",    "timeout", "unshare", "xargs",   "zsh"});
  return std::ranges::count(kNames, name.substr(0, name.find_first_of(".0123456789"))) != 0 ||
         runs_others_elsewhere(name);
}

bool runs_others_elsewhere(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"docker", "kubectl", "podman", "sbatch", "screen", "srun", "ssh", "systemd-run", "tmux"});
  return std::ranges::count(kNames, name) != 0;
}

bool forks_others(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"bash",  "busybox",    "cmake",   "ctest",   "dash",  "fish",    "gmake", "ksh",  "make",
       "mamba", "micromamba", "mpiexec", "mpirun",  "ninja", "orterun", "perl",  "pixi", "prterun",
       "sh",    "tcsh",       "time",    "timeout", "uv",    "xargs",   "zsh"});
  return std::ranges::count(kNames, name.substr(0, name.find_first_of(".0123456789"))) != 0;
}

bool is_helper(const Path& program) {
  constexpr auto kCompilers =
      std::to_array<std::string_view>({"ar", "as", "c++", "cc", "cc1", "cc1plus", "ccache", "clang",
                                       "clang++", "collect2", "g++", "gcc", "ld", "lld", "lto1"});
  constexpr auto kOthers =
      std::to_array({"git", "lto-wrapper", "orted", "prte", "prted", "hydra_*", "*_shm_manager"});
  const std::string name = program.filename();
  // As in x86_64-linux-gnu-g++-12, or ld.gold.
  std::string tool = name.substr(0, name.find('.'));
  if (const std::size_t dash = tool.rfind('-');
      dash != std::string::npos && parse_integer(tool.substr(dash + 1)))
    tool.resize(dash);
  return forks_others(name) || runs_others(name) ||
         std::ranges::count(kCompilers, tool.substr(tool.rfind('-') + 1)) != 0 ||
         std::ranges::any_of(kOthers, [&](const char* glob) { return matches_glob(glob, name); }) ||
         is_system_tool(program);
}

std::optional<std::string> work_in_command(const std::string& program,
                                           const std::vector<std::string>& words) {
  const std::string name = Path(program).filename();
  if (std::ranges::count(kShells, name) != 0 && words.size() >= 3 && words[1] == "-c")
    return work_in_script(words[words.size() > 3 && words[2] == "--" ? 3 : 2]);
  return is_harmless_tool(program) ? std::nullopt : std::optional(name);
}

std::optional<std::string> work_in_child(std::int64_t pid, bool is_vfork) {
  using namespace std::chrono_literals;
  constexpr std::int64_t kMostTicks = 5;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  for (;; std::this_thread::sleep_for(1ms)) {
    // What it runs is read first, because only its name is left of that when it ends.
    const bool had_execed = accounting_of(pid).has_execed;
    const Path program = program_of(pid);
    const std::vector<std::string> words = words_of_command(pid);
    const std::optional<TaskStatus> status = task_status(pid);
    const Accounting accounting = accounting_of(pid);
    if (!status) return "a child that was gone at once";
    if (status->tracer != 0) return std::nullopt;  // The debugger follows it.
    const bool has_ended = status->state == 'Z';
    if (had_execed && !program.empty() && !words.empty()) return work_in_command(program, words);
    if (accounting.has_execed && has_ended) {
      const bool is_idle_shell =
          std::ranges::count(kShells, status->name) != 0 && !accounting.has_had_children;
      return is_idle_shell ? std::nullopt : work_in_command(status->name, {});
    }
    if (has_ended && is_vfork) return std::nullopt;
    const bool is_on_its_way = accounting.has_execed || status->state == 'R' || status->state == 'D';
    if (!is_on_its_way || accounting.ticks > kMostTicks || std::chrono::steady_clock::now() > deadline)
      return accounting.has_execed ? status->name : "a fork of " + status->name;
  }
}

}  // namespace tensorloupe::hunt
