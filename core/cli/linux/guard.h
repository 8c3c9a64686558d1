#pragma once

#include "core/cli/child.h"

namespace tensorloupe::cli {

// A process that clears up if we are killed. It ends the programs that we have started and all that is under
// them, gets the debugger out of a process that we have attached to, and removes our folder.
class Guard {
 public:
  Guard(const Path& folder, std::optional<pid_t> attached);
  ~Guard();
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

  pid_t pid() const { return pid_; }
  void add_program(pid_t pid) const { send(pid); }
  void remove_program(pid_t pid) const { send(-pid); }

 private:
  void send(pid_t message) const;

  pid_t pid_;
  Descriptor messages_;
};

}  // namespace tensorloupe::cli
