#pragma once

#include <chrono>
#include <stdexcept>
#include <string>

namespace tensorloupe {

// What unwinds the work after Ctrl-C. It is no Error, so code that recovers from errors lets it pass.
class Cancelled : public std::runtime_error {
 public:
  explicit Cancelled(const std::string& message = "interrupted") : std::runtime_error(message) {}
};

class CancellationSource {
 public:
  virtual ~CancellationSource() = default;

  // Whether Ctrl-C has been pressed since the work began. During a hit, each press counts once.
  virtual bool interrupted() = 0;
};

// While it lives, `poll_cancellation` on this thread asks `source`. It spares every long loop a parameter.
class CancellationScope {
 public:
  explicit CancellationScope(CancellationSource& source);
  ~CancellationScope();
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;

 private:
  friend void poll_cancellation();

  CancellationSource& source_;
  CancellationScope* outer_;
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
};

inline constexpr std::chrono::milliseconds kPollInterval{20};

// Throws Cancelled if Ctrl-C was pressed. It costs a look at the clock, and asks once in kPollInterval.
void poll_cancellation();

}  // namespace tensorloupe
