#pragma once

#include <csignal>
#include <set>

#include "core/cli/child.h"

namespace tensorloupe::cli {

// Starts a program as our own child, so that it has our streams, terminal and environment. Shells and system
// tools are followed through their forks, until one of them becomes a program in which there may be something
// to hunt.
class Launcher {
 public:
  // `signal_mask` is for the program. Throws if we may not trace it.
  Launcher(const std::vector<std::string>& words, const sigset_t& signal_mask);

  pid_t pid() const { return pid_; }

  // Takes what waitpid has said of a process. Returns true if that has just become such a program. It is then
  // no longer ours, and is stopped by SIGSTOP before its first instruction.
  bool on_event(pid_t pid, int status);

  // From now on, every program runs freely.
  void stop_looking() { is_looking_ = false; }

  // Throws if the program has ended because it could not be run.
  void check_start() const;

  // The shells and the like that still run, and may yet start a program.
  std::vector<std::string> unfinished_scripts() const;

  // Each run of ssh and the like, whose programs are not under us.
  const std::vector<std::string>& remote_starters() const { return remote_starters_; }

  // So that a script does not go on to its next step.
  void kill_wrappers();

  // All that is left of what we have started.
  static void kill_descendants();

 private:
  std::string name_;
  pid_t pid_;
  Descriptor failure_;
  std::set<pid_t> wrappers_;
  std::vector<std::string> remote_starters_;
  bool is_looking_ = true;
};

}  // namespace tensorloupe::cli
