#pragma once

#include "core/base/text.h"
#include "core/hunt/engines/program_site.h"
#include "core/probes/probes.h"

namespace tensorloupe::hunt {

// Of a stopped thread, with the functions named as in "f" and not "f(int)".
inline std::vector<StackFrame> backtrace_of(std::int64_t thread, Debugger& debugger) {
  std::vector<StackFrame> frames = debugger.process()->backtrace(thread, kLongestBacktrace);
  for (StackFrame& frame : frames) frame.function = without_parameters(frame.function);
  return frames;
}

// The tensors in the user's frame, at a trap.
inline std::string locals_text(std::int64_t level, Context& context) {
  return frame_report(level, "in frame " + std::to_string(level), context);
}

// One stop of one thread in a debugger.
class Stop final : public ProgramSite {
 public:
  Stop(Context& in, const Program& stopped, Symbols& symbols, const Finders& finders,
       std::optional<Address> environment)
      : ProgramSite({in.evaluator.memory(), &symbols}, stopped.thread_id, finders, environment),
        context(in),
        program(stopped) {}

  std::vector<StackFrame> backtrace() const override { return backtrace_of(thread, context.debugger); }

  Context& context;
  const Program& program;
  HitResult result;
};

}  // namespace tensorloupe::hunt
