#pragma once

#include "core/host/memory.h"

namespace tensorloupe {

// A debugged process that is proven to run on this host. With portable/ in the place of linux/, none is.
class LocalProcess {
 public:
  // A pid from a stub, a core file or a container may name some unrelated local process. The proof is that
  // we or a child of ours trace `pid`, and that the 16 random bytes which the kernel gave it at start
  // (AT_RANDOM) are the same in `debugger_memory`.
  static std::optional<LocalProcess> prove(std::int64_t pid, Memory& debugger_memory);

  struct Survey {
    std::optional<Fault> fault;  // The first byte that the program itself could not read.
    bool executable = false;
  };

  // Checks `range` against the process's mappings. Absent if they cannot be listed.
  // They are listed once, and again before a fault is reported.
  std::optional<Survey> survey(Range range);

  bool has_ended() const;

  // For when the program has run.
  void forget_mappings() { mappings_.clear(); }

  // Reads without the debugger, from any thread. Writes go through it. Null if the system forbids that.
  std::shared_ptr<Memory> memory(std::shared_ptr<Memory> debugger_memory) const;

 private:
  struct Mapping {
    Address begin;
    Address end;
    bool readable = false;
    bool executable = false;
  };

  explicit LocalProcess(std::int64_t pid) : pid_(pid) {}

  void list_mappings();
  std::optional<Survey> survey_listed(Range range) const;

  std::vector<Mapping> mappings_;
  std::int64_t pid_;
  bool may_read_directly_ = false;
};

// How many CPUs this process may use, by its affinity mask and its cgroups.
std::int64_t usable_cpu_count();

}  // namespace tensorloupe
