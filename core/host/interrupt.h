#pragma once

#include <chrono>

#include "core/host/console.h"

namespace tensorloupe {

// While it lives, `poll_interrupt` on this thread asks `console`. It spares every long loop a parameter.
class Interruptible {
 public:
  explicit Interruptible(Console& console);
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

 private:
  friend void poll_interrupt();

  Console& console_;
  Interruptible* outer_;
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
};

inline constexpr std::chrono::milliseconds kPollInterval{20};

// Throws if Ctrl-C was pressed. It costs a look at the clock, and asks the debugger once in kPollInterval.
void poll_interrupt();

}  // namespace tensorloupe
