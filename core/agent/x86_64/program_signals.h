#pragma once

#include "core/agent/call.h"

namespace tensorloupe::agent {

// Keeps SIGFPE handled by us and unblocked, while the program sees the action and the mask that it has set.
// Its other handlers are entered through us too, since Linux starts each with the traps masked.
class ProgramSignals {
 public:
  explicit ProgramSignals(Agent& agent) : agent_(agent) {}

  // False if the system refuses.
  bool take_over();
  bool has_taken_over() const { return has_taken_over_; }

  // Returns whether it was blocked.
  static bool unblock();

  // In the place of sigaction and of pthread_sigmask.
  void on_action(Call& call);
  void on_mask(Call& call) const;

  // For a signal that is the program's. Returns its handler, or null if that is not to run.
  void* deliver(int number, siginfo_t& sent);

 private:
  using Setter = int(int, const struct sigaction*, struct sigaction*);

  int handle_arithmetic_signal(Setter* set, const struct sigaction& programs) const;

  Agent& agent_;
  std::atomic<bool> has_taken_over_ = false;
  struct sigaction arithmetic_{};
  std::array<std::atomic<void*>, NSIG> handlers_{};
};

}  // namespace tensorloupe::agent
