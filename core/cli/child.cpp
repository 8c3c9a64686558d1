#include "core/cli/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ranges>
#include <thread>

#include "core/base/cancellation.h"
#include "core/base/text.h"

namespace tensorloupe::cli {
namespace {

namespace fs = std::filesystem;

// No other thread of ours is at work here, so the child may call anything.
[[noreturn]] void become(const ChildSetup& setup, const Descriptor& output, const Descriptor& errors) {
  if (setup.folder) {
    setsid();
    dup2(setup.input ? *setup.input : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output.number(), STDOUT_FILENO);
    dup2(errors.number(), STDERR_FILENO);
  }
  for (const auto& [name, value] : setup.variables)
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : setup.blocked_signals) sigaddset(&blocked, number);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  std::vector<std::string> words = setup.words;
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execv(words.front().c_str(), pointers.data());
  std::perror(("cannot run " + words.front()).c_str());
  std::_Exit(127);
}

}  // namespace

std::vector<Path> search_path() {
  const char* const given = std::getenv("PATH");
  std::vector<Path> folders;
  for (const auto part : std::views::split(std::string_view(given != nullptr ? given : "/usr/bin:/bin"), ':'))
    folders.emplace_back(part.empty() ? "." : std::string(part.begin(), part.end()));
  return folders;
}

std::optional<Path> find_program(const std::string& name) {
  for (const Path& folder : name.find('/') == std::string::npos ? search_path() : std::vector<Path>(1)) {
    std::error_code ignored;
    if (Path path = folder / name; fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0)
      return path;
  }
  return std::nullopt;
}

pid_t start_child(const ChildSetup& setup) {
  const auto create = [&](const char* name) {
    if (!setup.folder) return Descriptor();
    const Path path = setup.folder->empty() ? "/dev/null" : *setup.folder / name;
    Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!file.is_open()) throw file_error("write", path, errno);
    return file;
  };
  const Descriptor output = create("output");
  const Descriptor errors = create("errors");
  const pid_t pid = fork();
  if (pid < 0) throw file_error("run", setup.words.front(), errno);
  if (pid == 0) become(setup, output, errors);
  return pid;
}

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw file_error("make", "a pipe", errno);
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string last_errors_in(const Path& folder) {
  constexpr std::size_t kMostLines = 2;
  std::vector<std::string> lines;
  attempt([&] { lines = lines_of(open_file(folder / "errors").text()); });
  // One with a colon at its end only leads up to the next.
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty() || line.ends_with(':'); });
  return join({lines.end() - std::min(lines.size(), kMostLines), lines.end()}, "; ");
}

ChildResult run_child(ChildSetup setup, std::optional<std::chrono::seconds> limit) {
  const ScratchFolder folder;
  setup.folder = folder.path();
  const pid_t pid = start_child(setup);
  const auto start = std::chrono::steady_clock::now();
  int status = -1;
  try {
    while (waitpid(pid, &status, WNOHANG) == 0) {
      poll_cancellation();
      if (limit && std::chrono::steady_clock::now() - start > limit) kill(-pid, SIGKILL);
      std::this_thread::sleep_for(kPollInterval);
    }
  } catch (const Cancelled&) {
    kill(-pid, SIGKILL);
    throw;
  }
  return {status == 0, open_file(folder / "output").text(), last_errors_in(folder.path())};
}

ScratchFolder::ScratchFolder() {
  const char* const given = std::getenv("TMPDIR");
  const Path parent = absolute_path(given != nullptr && *given != '\0' ? given : "/tmp");
  std::string name = parent / "tensorloupe-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw Error(ErrorKind::BadFile, file_error("make a folder in", parent, errno).cause(),
                "set TMPDIR to another folder");
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (const auto line : std::views::split(text, '\n')) lines.emplace_back(line.begin(), line.end());
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

}  // namespace tensorloupe::cli
