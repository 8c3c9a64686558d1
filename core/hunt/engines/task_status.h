#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tensorloupe::hunt {

// What Linux says of a local process or thread, in /proc.
struct TaskStatus {
  std::string name;
  char state = '?';  // As ps shows it: R, S, t, Z.
  std::int64_t parent = 0;
  std::int64_t tracer = 0;
  std::int64_t context_switches = 0;

  // Sets of signals, for `signal_bit`. The pending ones are those that were sent to the whole process.
  std::uint64_t pending = 0;
  std::uint64_t blocked = 0;
  std::uint64_t ignored = 0;
  std::uint64_t caught = 0;

  bool is_alive() const { return state != '?' && state != 'Z' && state != 'X'; }
};

constexpr std::uint64_t signal_bit(int number) { return std::uint64_t{1} << (number - 1); }

// Absent once it is gone, and on other systems.
std::optional<TaskStatus> task_status(std::int64_t id);

std::vector<std::int64_t> children_of(std::int64_t pid);
std::vector<std::int64_t> threads_of(std::int64_t pid);

}  // namespace tensorloupe::hunt
