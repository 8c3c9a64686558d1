#pragma once

#include "core/hunt/judge/judge.h"
#include "core/operations/operations.h"
#include "core/probes/probes.h"

namespace tensorloupe::hunt {

using OperationFinders = std::vector<std::unique_ptr<OperationFinder>>;

// One stop of one thread in a debugger.
class Stop final : public CallSite {
 public:
  // `environment` is the variable `environ`.
  Stop(Context& in, const Program& stopped, Symbols& symbols, const OperationFinders& finders,
       std::optional<Address> environment)
      : CallSite({in.evaluator.memory(), &symbols}, stopped.thread_id),
        context(in),
        program(stopped),
        finders_(finders),
        environment_(environment) {}

  std::vector<StackFrame> backtrace() const override;
  std::vector<SourceFrame> python_frames() const override;
  std::string node_name(const std::vector<StackFrame>& callers) const override;
  std::optional<std::int64_t> rank() const override;
  std::vector<std::string> variable_names(const std::vector<const OpenedTensor*>& tensors) const override;

  Context& context;
  const Program& program;
  HitResult result;

 private:
  const OperationFinders& finders_;
  std::optional<Address> environment_;
};

// Of a stopped thread, with the functions named as in "f" and not "f(int)".
std::vector<StackFrame> backtrace_of(std::int64_t thread, Debugger& debugger);
inline constexpr std::int64_t kLongestBacktrace = 128;

// By the start of the module's file name.
bool is_in(const StackFrame& frame, std::initializer_list<std::string_view> libraries);

}  // namespace tensorloupe::hunt
