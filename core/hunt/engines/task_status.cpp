#include "core/hunt/engines/task_status.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/base/text.h"

namespace tensorloupe::hunt {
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

}  // namespace tensorloupe::hunt
