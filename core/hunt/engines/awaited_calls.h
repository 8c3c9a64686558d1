#pragma once

#include "core/operations/operations.h"
#include "core/probes/return_tracker.h"

namespace tensorloupe::hunt {

// What a hunt does when a call ends.
struct AwaitedCall {
  ReturnPoint returns_to;
  Tracer::Handler handler;         // For its return. It may be null.
  bool unmasks = false;            // The thread's traps are off until then.
  bool shows_inner_calls = false;  // As if it had no handler.
  std::int64_t other_returns = 0;  // Of deeper calls of this thread, to the same address.
};

class AwaitedCalls : public ReturnTracker<AwaitedCall> {
 public:
  explicit AwaitedCalls(ProbeId probe) : ReturnTracker(probe, true) {}

  bool has_handler(std::int64_t thread) {
    return std::ranges::any_of(calls_of(thread), [](const AwaitedCall& call) {
      return call.handler != nullptr && !call.shows_inner_calls;
    });
  }

  bool has_handler_in_other(std::int64_t thread) {
    return std::ranges::any_of(
        threads(), [&](const auto& other) { return other.first != thread && has_handler(other.first); });
  }

  // After a hit that has ended no call. A wait that only unmasks is given up once it has cost many such hits.
  // Returns whether the thread is left with nothing to unmask it.
  bool give_up_if_costly(std::int64_t thread, Address place, Debugger& debugger) {
    constexpr std::int64_t kMostHits = 256;
    for (AwaitedCall& call : calls_of(thread)) call.other_returns += call.returns_to.address == place ? 1 : 0;
    const auto is_costly = [](const AwaitedCall& call) {
      return !call.handler && call.other_returns > kMostHits;
    };
    return cancel(thread, is_costly, debugger) &&
           std::ranges::none_of(calls_of(thread), &AwaitedCall::unmasks);
  }
};

}  // namespace tensorloupe::hunt
