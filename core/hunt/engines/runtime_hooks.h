#pragma once

#include "core/hunt/engines/awaited_calls.h"
#include "core/hunt/engines/stop.h"

// The hunt's own sites, in the C and C++ runtimes.
namespace tensorloupe::hunt {

// What every Tracer of a hunt is.
class RuntimeTracer : public Tracer {
 public:
  virtual Stop& stop() = 0;

  // As `on_return`, which is the usual case. It sets `returns_to`.
  virtual void await(AwaitedCall call) = 0;

  // Of the process, if that is proven to be on this host.
  virtual std::optional<std::int64_t> local_pid() = 0;
};

using RuntimeHandler = std::function<void(RuntimeTracer&)>;

inline Tracer::Handler as_handler(RuntimeHandler handler) {
  return [handler = std::move(handler)](Tracer& tracer) { handler(static_cast<RuntimeTracer&>(tracer)); };
}

struct RuntimeHook {
  std::vector<std::string_view> names;  // The first that a module has is used.
  RuntimeHandler on_entry;
};

// They count each child process that could hold a bad value as not checked.
std::vector<RuntimeHook> child_hooks(const RuntimeHandler& before_fork);

}  // namespace tensorloupe::hunt
