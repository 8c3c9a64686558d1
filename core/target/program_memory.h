#pragma once

#include "core/target/core_file.h"
#include "core/target/local_process.h"

namespace tensorloupe {

// What is known of where the program's memory is, each part found at its first need. It holds until the
// program runs.
class ProcessAccess {
 public:
  // Null unless it is a process on this host.
  LocalProcess* process(const Program& program);

  std::shared_ptr<CoreFile> core(const Program& program);

  // Whether a live program is known to have no right to read there.
  bool is_protected(const Program& program, Address address);

  // After this it holds again, for the same process.
  void forget_mappings();

 private:
  std::optional<std::int64_t> tried_pid_;  // A debugger that follows a fork may keep all else the same.
  std::optional<LocalProcess> process_;
  std::optional<std::shared_ptr<CoreFile>> core_;
  std::vector<Region> regions_;
  bool has_regions_ = true;
};

// The stopped program's memory, without the zeros that a debugger makes up. `open` checks a tensor's range
// and, if `direct_read` allows, bypasses the debugger for it. Over a remote link, one round trip more than
// `max_remote_reads` throws. Throws if there is no stopped program.
std::shared_ptr<Memory> program_memory(
    const Program& program, bool direct_read,
    std::shared_ptr<ProcessAccess> process_access = std::make_shared<ProcessAccess>(),
    std::optional<std::int64_t> max_remote_reads = std::nullopt);

// The same at a hit of a breakpoint, where `process_access` serves a whole run. Small reads are direct too,
// and the mappings are listed only if a direct read fails.
std::shared_ptr<Memory> hit_memory(const Program& program, bool direct_read,
                                   const std::shared_ptr<ProcessAccess>& process_access);

// For a target where each read is a round trip. Small reads are served from aligned lines, which are fetched
// once, and close ones together. With `max_reads`, one round trip more than that throws.
std::shared_ptr<Memory> caching_memory(std::shared_ptr<Memory> remote, std::optional<std::int64_t> max_reads);

// What the program's allocator has on record against a range: that it is freed, or longer than its block.
// AddressSanitizer tells that of any range, and glibc's malloc of one that starts a block. `memory` must be
// fast, and reach all of the program.
std::optional<Doubt> allocator_doubt(Memory& memory, Range range);

}  // namespace tensorloupe
