#pragma once

#include <ucontext.h>

#include "core/agent/agent.h"

namespace tensorloupe::agent {

// --fast inside a process: the CPU raises SIGFPE at an instruction that is about to make a NaN or an
// infinity. A library's operation is judged by its outputs, and so runs masked.
class Traps {
 public:
  // Null for a CPU without them. It is never destroyed.
  static Traps* make(Agent& agent);

  virtual ~Traps() = default;

  virtual bool has_hooks_in(const std::string& module) const = 0;
  virtual std::vector<Hook> hooks_in(const LoadedCode& code) = 0;
  virtual void note_site(const Site& site, const std::string& module) = 0;

  // Unmasks them in every thread, at the first call. Without all our hooks, they would end the program.
  virtual void start(bool has_all_hooks) = 0;

  // The first returns the masks that it has set.
  virtual std::uint32_t begin_operation() = 0;
  virtual void end_operation(std::uint32_t masks) = 0;

  // See Callbacks.
  virtual void* on_signal(int number, siginfo_t& sent, ucontext_t& context) = 0;
  virtual ThreadStart on_thread_start(void* argument) = 0;
  virtual void on_thread_end() = 0;
  virtual void after_fork_in_child() = 0;
};

}  // namespace tensorloupe::agent
