#pragma once

#include "core/libraries/torch/call.h"
#include "core/libraries/torch/device_operators.h"

namespace tensorloupe::torch {

// A call of the program's, in a form in which the agent can make it again. It lives under the agent's lock.
class RepeatedCall {
 public:
  using Session = DeviceOperators::Session;
  using Impls = std::vector<std::uint64_t>;

  // What differs the next time.
  struct Changes {
    // By the position of an argument: as many as `tensors` gives.
    std::vector<Impls> tensors;

    // For a dtype, a device or a truth value. One that is absent in the call may stay so.
    std::vector<std::pair<std::size_t, std::int64_t>> numbers;
  };

  virtual ~RepeatedCall() = default;

  // These three serve at the call's entry. The last makes `run` possible after its return, or throws.
  virtual bool each_tensor(std::size_t position, FunctionRef<bool(std::uint64_t)> visit) const = 0;
  virtual std::unique_ptr<CallArguments> arguments(const Scope& scope) const = 0;
  virtual std::unique_ptr<RepeatedCall> keep(Session& session) const = 0;

  // Whether its arguments may be gone by its return.
  virtual bool frees_arguments() const = 0;

  // The new tensors among one of the results that the program has got.
  virtual Impls results(std::size_t position) const = 0;

  // The same for all of a new call's. `held` keeps them. Throws what Session does.
  virtual std::vector<Impls> run(Session& session, const Changes& changes,
                                 std::vector<DeviceOperators::Held>& held) const = 0;
};

// For at::_ops::NAME::call, and for the lambda that takes a stack.
void with_unboxed_call(const Operator& called, LiveCall& call, FunctionRef<void(const RepeatedCall&)> work);
void with_boxed_call(const Operator& called, LiveCall& call, const Scope& scope,
                     FunctionRef<void(const RepeatedCall&)> work);

}  // namespace tensorloupe::torch
