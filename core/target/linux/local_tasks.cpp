#include "core/target/local_tasks.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "core/base/text.h"

namespace tensorloupe {
namespace {

std::vector<std::int64_t> numbered_entries(const std::string& folder) {
  std::vector<std::int64_t> numbers;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; entry != end;
       entry.increment(failure)) {
    if (const auto number = parse_integer(entry->path().filename().string())) numbers.push_back(*number);
  }
  return numbers;
}

std::vector<std::string> texts_of(std::int64_t pid, std::string_view list) {
  std::vector<std::string> texts;
  std::ifstream file(fmt::format("/proc/{}/{}", pid, list));
  for (std::string text; std::getline(file, text, '\0');) texts.push_back(text);
  return texts;
}

}  // namespace

std::optional<TaskStatus> task_status(std::int64_t id) {
  std::ifstream file(fmt::format("/proc/{}/status", id));
  TaskStatus status;
  for (std::string key, rest; std::getline(file, key, ':') && std::getline(file, rest);) {
    const std::string value(trim(rest));
    const auto signals = [&] { return std::strtoull(value.c_str(), nullptr, 16); };
    if (key == "Name") status.name = value;
    if (key == "State") status.state = value[0];
    if (key == "PPid") status.parent = parse_integer(value).value_or(0);
    if (key == "TracerPid") status.tracer = parse_integer(value).value_or(0);
    if (key.ends_with("ctxt_switches")) status.context_switches += parse_integer(value).value_or(0);
    if (key == "ShdPnd") status.pending = signals();
    if (key == "SigBlk") status.blocked = signals();
    if (key == "SigIgn") status.ignored = signals();
    if (key == "SigCgt") status.caught = signals();
  }
  return status.state == '?' ? std::nullopt : std::optional(status);
}

std::vector<std::int64_t> children_of(std::int64_t pid) {
  std::vector<std::int64_t> children = numbered_entries("/proc");
  std::erase_if(children,
                [&](std::int64_t id) { return task_status(id).value_or(TaskStatus{}).parent != pid; });
  return children;
}

std::vector<std::int64_t> threads_of(std::int64_t pid) {
  return numbered_entries(fmt::format("/proc/{}/task", pid));
}

Accounting accounting_of(std::int64_t pid) {
  constexpr std::int64_t kForkedWithoutExec = 0x40;
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), line);
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(rest), {});
  if (fields.size() < 13) return {};
  // They are numbered as in proc(5).
  const auto field = [&](std::size_t number) { return parse_integer(fields[number - 3]).value_or(0); };
  return {(field(9) & kForkedWithoutExec) == 0, field(11) != 0, field(14) + field(15)};
}

std::filesystem::path program_of(std::int64_t pid) {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), ignored);
}

std::vector<std::string> words_of_command(std::int64_t pid) { return texts_of(pid, "cmdline"); }
std::vector<std::string> environment_of(std::int64_t pid) { return texts_of(pid, "environ"); }
std::string own_program_name() { return program_of(getpid()).filename(); }

// glibc has gettid only from 2.30 on.
int own_thread_id() { return static_cast<int>(syscall(SYS_gettid)); }

// The kernel lists the owner of each socket, and both ends of this connection are on this machine.
bool may_be_own_connection(const std::string& client_address, int client_port, int port) {
  const auto end_at = [](const char* address, int number) {
    return fmt::format("{:08X}:{:04X}", inet_addr(address), number);
  };
  const std::string established =
      fmt::format(": {} {} 01 ", end_at(client_address.c_str(), client_port), end_at("127.0.0.1", port));
  std::ifstream table("/proc/net/tcp");
  for (std::string line; std::getline(table, line);) {
    const std::size_t at = line.find(established);
    if (at == std::string::npos) continue;
    std::istringstream rest(line.substr(at + established.size()));
    std::string skipped;
    uid_t owner = 0;
    return rest >> skipped >> skipped >> skipped >> owner && owner == geteuid();
  }
  return false;
}

}  // namespace tensorloupe
