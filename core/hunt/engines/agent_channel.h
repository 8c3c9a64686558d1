#pragma once

#include <array>
#include <atomic>
#include <cstdint>

// The one file that a hunt shares with its agents. It has no name, and they reach it through /proc. Each maps
// its start, and appends records: a letter, a text, and a zero.
namespace tensorloupe::hunt {

// It holds the path of that file.
inline constexpr const char* kAgentVariable = "TENSORLOUPE_AGENT";

// AddressSanitizer refuses to start after another library, unless ASAN_OPTIONS has this.
inline constexpr const char* kAsanOption = "verify_asan_link_order=0";

// An empty function in the preloaded library, which a thread calls at its finding.
inline constexpr const char* kFindingFunction = "tensorloupe_finding";

enum class Record : char {
  Started = 'S',  // These two have a program's path.
  Closed = 'C',   // The loader will preload nothing into it.
  Failed = 'F',   // Why the agent has not loaded, or has missed code.
  Event = 'E',    // A line as in --log.
};

struct AgentChannel {
  static constexpr std::uint64_t kMagic = 0x746e'6567'612d'6c74;
  using Text = std::array<char, 8192>;

  // Apart, so that ranks share no cache line.
  struct alignas(64) Counter {
    std::atomic<std::int64_t> value;
  };

  std::uint64_t magic;
  Text preload_path;
  Text agent_path;
  bool wants_all;  // The agent is loaded even where no module has a mark.
  Text marks;      // Each ends in a zero, and an empty one ends all.
  Text plan;       // As JSON.

  // The hunt sets these.
  std::atomic<bool> is_off;
  std::atomic<std::int64_t> debugged_pid;

  // The agents set these.
  std::atomic<bool> has_lost_process;  // One could not write its records.
  std::atomic<bool> has_matched_name;
  std::atomic<std::int64_t> parts;                    // See AgentRun.
  std::array<std::atomic<bool>, 1 << 14> has_tracer;  // Of the process without a rank, and then of each rank.
  std::array<Counter, 64> checked;

  // For each part, the number of its oldest suspect that is not cleared, or 0. It outlasts a kill.
  std::array<std::atomic<std::int64_t>, 1 << 12> suspects;
  std::atomic<std::int64_t>& suspect_of(std::int64_t part) { return suspects[part % suspects.size()]; }

  // Batches of operations that a device has run, and that are not judged yet.
  alignas(64) std::atomic<std::int64_t> waiting;

  // A process puts its id here before an exec, and the new program takes it out.
  std::array<std::atomic<std::int32_t>, 1 << 12> starting;
  std::atomic<std::int32_t>& start_of(std::int64_t pid) { return starting[pid % starting.size()]; }
  void note_started(std::int32_t pid) { start_of(pid).compare_exchange_strong(pid, 0); }
};

}  // namespace tensorloupe::hunt
