#pragma once

#include <condition_variable>
#include <deque>

#include "core/base/descriptor.h"
#include "core/probes/probes.h"

namespace tensorloupe::viewer {

// What was read from the program holds for as long as this stays the same.
struct Stamp {
  std::uint64_t stop = 0;      // Changes when the program runs, but not for a call in an expression.
  std::uint64_t revision = 0;  // Changes with such a call, a write, or the selected frame.
  bool is_running = false;
  bool operator==(const Stamp&) const = default;
};

// What a visit to the debugger's thread finds there.
struct Visit {
  Session& session;
  Debugger& debugger;
  const Probes& probes;
  Stamp stamp;
};

// Takes short pieces of work from the server's threads to the debugger's.
class DebuggerLink {
 public:
  DebuggerLink();

  // The front end waits on this descriptor, and owns it. A byte asks it to call `serve` on the debugger's
  // thread soon, and is sent again until it has. The end of the file means that the viewer has stopped.
  Descriptor take_bell() { return std::move(bell_); }

  void serve(const Visit& visit);

  // Returns once `work` has run there, and throws what it threw. While it waits, it polls for cancellation.
  // False if the debugger has not started on it within `patience`. On the debugger's thread, it runs at once.
  using Work = std::function<void(const Visit&)>;
  bool visit(const Work& work, std::optional<std::chrono::milliseconds> patience = std::nullopt);

 private:
  struct Errand {
    const Work& work;
    bool is_taken = false;
    bool is_done = false;
    std::exception_ptr failure;
  };

  Descriptor bell_;
  Descriptor ringer_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::deque<Errand*> waiting_;
};

}  // namespace tensorloupe::viewer
