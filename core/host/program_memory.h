#pragma once

#include "core/host/debugger.h"
#include "core/host/local_process.h"

namespace tensorloupe {

// Whether the program is a process on this host, proven at the first need. It holds until the program runs.
class Locality {
 public:
  // Null if it is not.
  LocalProcess* process(const Program& program);

 private:
  bool is_settled_ = false;
  std::optional<LocalProcess> process_;
};

// The stopped program's memory. Small reads go through the debugger; `open` checks a tensor's range against
// the mappings of a local process and, if `direct_read` allows, bypasses the debugger for it.
// Throws if there is no stopped program.
std::shared_ptr<Memory> program_memory(const Program& program, bool direct_read,
                                       std::shared_ptr<Locality> locality = std::make_shared<Locality>());

// The same at a hit of a breakpoint, where `locality` serves a whole run. Small reads are direct too, and the
// mappings are listed only if a direct read fails.
std::shared_ptr<Memory> hit_memory(const Program& program, bool direct_read,
                                   const std::shared_ptr<Locality>& locality);

}  // namespace tensorloupe
