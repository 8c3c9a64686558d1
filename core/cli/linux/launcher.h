#pragma once

#include <csignal>

#include "core/cli/child.h"

namespace tensorloupe::cli {

// Starts a program as our own child, so that it has our streams, terminal and environment.
class Launcher {
 public:
  // `signal_mask` is for the program. With `for_debugger`, SIGSTOP stops it before its first instruction.
  // Throws if it cannot be run.
  Launcher(const ChildSetup& setup, const sigset_t& signal_mask, bool for_debugger);

  pid_t pid() const { return pid_; }

  // All that is left of what we have started. A script goes before its program, and so takes no next step.
  static void kill_descendants();

 private:
  pid_t pid_;
};

}  // namespace tensorloupe::cli
