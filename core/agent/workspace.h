#pragma once

#include <ucontext.h>

#include <mutex>

#include "core/agent/link.h"
#include "core/base/function_ref.h"

namespace tensorloupe::agent {

// Where all of the agent's work is done that may allocate or throw: one thread at a time, on a stack of its
// own, with signals and cancellation held back, and with the default floating-point state.
class Workspace {
 public:
  Workspace();

  // `work` must not throw.
  void run(ThreadState& thread, FunctionRef<void()> work);

  // Only the lock: for a few steps, and around a fork, so that the child finds nothing half done.
  void lock(ThreadState& thread);
  void unlock(ThreadState& thread);

  // For a thread that has only the lock. It still counts as inside.
  void unlocked(FunctionRef<void()> work) { mutex_.unlock(), work(), mutex_.lock(); }

 private:
  std::mutex mutex_;
  void* stack_;
  ucontext_t inside_{};
  ucontext_t outside_{};
};

}  // namespace tensorloupe::agent
