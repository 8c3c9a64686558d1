#pragma once

#include <condition_variable>
#include <deque>

#include "core/base/descriptor.h"
#include "core/probes/probes.h"

namespace tensorloupe::viewer {

// What was read from the program holds for as long as this stays the same.
struct Generation {
  std::uint64_t stop = 0;      // Changes when the program runs, but not for a call in an expression.
  std::uint64_t revision = 0;  // Changes with such a call, a write, or the selected frame.
  bool is_running = false;
  bool operator==(const Generation&) const = default;
};

// What a task may use while it runs on the debugger's thread.
struct TaskContext {
  Session& session;
  Debugger& debugger;
  const Probes& probes;
  Generation generation;
};

// Takes short tasks from the server's threads to the debugger's.
class DebuggerQueue {
 public:
  using Work = std::function<void(const TaskContext&)>;

  DebuggerQueue();

  // The front end waits on this descriptor, and owns it. A byte asks it to call `run_pending` on the
  // debugger's thread, and is sent again until it has. The end of the file means that the viewer has stopped.
  Descriptor take_wakeup_fd() { return std::move(wakeup_reader_); }

  void run_pending(const TaskContext& context);

  // Returns once `work` has run there, and throws what it threw. While it waits, it polls for cancellation.
  // False if the debugger has not started on it within `timeout`. On the debugger's thread, it runs at once.
  bool run(const Work& work, std::optional<std::chrono::milliseconds> timeout = std::nullopt);

  // The same, but it throws Cancelled if the program has left that generation.
  void run_in(const Generation& generation, const Work& work);

 private:
  struct Task {
    const Work& work;
    bool has_started = false;
    bool is_done = false;
    std::exception_ptr failure;
  };

  Descriptor wakeup_reader_;
  Descriptor wakeup_writer_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::deque<Task*> pending_;
};

}  // namespace tensorloupe::viewer
