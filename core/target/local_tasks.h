#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tensorloupe {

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

// It lasts until the parent has waited for the process.
struct Accounting {
  bool has_execed = false;
  bool has_had_children = false;
  std::int64_t ticks = 0;
};
Accounting accounting_of(std::int64_t pid);

// What a process was started with. Each is empty where that cannot be told.
std::filesystem::path program_of(std::int64_t pid);
std::vector<std::string> words_of_command(std::int64_t pid);
std::vector<std::string> environment_of(std::int64_t pid);

// As the system numbers it, or 0.
int own_thread_id();

// Without its folder.
std::string own_program_name();

// For a client of our `port` on the loopback interface. False if the system says that it is another user's.
bool may_be_own_connection(const std::string& client_address, int client_port, int port);

}  // namespace tensorloupe
