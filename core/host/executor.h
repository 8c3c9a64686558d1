#pragma once

#include <functional>

namespace tensorloupe {

// Port: the thread on which the debugger may be called. A client on another thread, such as a server's, goes
// through it.
class Executor {
 public:
  virtual ~Executor() = default;

  // Returns once `work` has run there. `work` does not throw.
  virtual void run(const std::function<void()>& work) = 0;
};

}  // namespace tensorloupe
