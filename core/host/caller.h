#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>

#include "core/base/address.h"

namespace tensorloupe {

// Port: calls functions of a live x86-64 program, on the selected thread. It lives as long as its Debugger.
// Only core/target/device uses it, for a copy that the user has asked for.
class Caller {
 public:
  virtual ~Caller() = default;

  // Changes whenever the program has run, except between `begin_calls` and `end_calls`.
  virtual std::uint64_t move_count() = 0;

  // Between these two no breakpoint fires or counts a hit, and `Process::stop_number` stays. The first throws
  // where the debugger cannot call, and then the second is not due.
  virtual void begin_calls() = 0;
  virtual void end_calls() = 0;

  enum class Threads : std::uint8_t { OnlyThis, All };
  struct Outcome {
    enum class Kind : std::uint8_t { Returned, TimedOut, Interrupted, Failed };
    Kind kind = Kind::Returned;
    std::uint64_t value = 0;
    std::string reason;  // Of a failure: a signal's name, or else the debugger's words.
  };

  // The function takes up to six integers or pointers. However it ends, the thread has its registers, its
  // frames and its pending signal back, and what was selected still is.
  virtual Outcome call(Address function, std::span<const std::uint64_t> arguments, Threads threads,
                       std::chrono::milliseconds limit) = 0;
};

}  // namespace tensorloupe
