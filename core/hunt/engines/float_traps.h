#pragma once

#include "core/hunt/engines/float_control.h"
#include "core/hunt/engines/guessed_returns.h"
#include "core/hunt/engines/instruction.h"

namespace tensorloupe::hunt {

// --fast in one process: the CPU raises SIGFPE at an instruction that is about to make a NaN or an infinity.
//
// The thread's traps are then masked, so the instruction runs again as it would have without us, and unmasked
// at a breakpoint further on. Healthy kernels trap too, in values that they throw away. So inside a library's
// operation, only the output counts.
class FloatTraps {
 public:
  // Unmasks them in every thread.
  FloatTraps(Sites& sites, AwaitedCalls& calls, Judge& judge, RuntimeTracer& tracer)
      : sites_(sites), calls_(calls), judge_(judge), control_(sites, judge, tracer) {}

  static bool are_supported(Debugger& debugger) { return debugger.read_register("mxcsr").has_value(); }

  FloatControl& control() { return control_; }
  std::vector<RuntimeHook> hooks();
  void note_site(const Site& site, const std::string& module);

  // Masks them for good. A signal that comes all the same is swallowed.
  void restore(Debugger& debugger) { control_.restore(debugger); }

  // Whether some thread is in code that has saved its masks, and will put them back.
  bool may_come_back(Debugger& debugger) const;

  void on_signal(Stop& stop);

  // The thread has come back to one of the guessed return addresses, and its stack can be read again.
  void on_caller_found(Stop& stop);

  // Has the outermost operation in these frames checked when it returns. False if there is none.
  bool await_operation(std::int64_t thread, const std::vector<StackFrame>& frames, bool has_trapped,
                       Debugger& debugger);

 private:
  bool take_trap(const Instruction& instruction, Stop& stop);
  void on_raise(RuntimeTracer& tracer);
  bool await_other_threads(Stop& stop);
  bool await_caller(std::int64_t thread, const std::vector<StackFrame>& frames, Stop& stop);
  void mask_for_instruction(const Instruction& instruction, Stop& stop);
  void mask_until_return(const std::vector<StackFrame>& frames, std::size_t level, Stop& stop);
  void mask_until_work_is_done(const std::vector<StackFrame>& frames, Stop& stop);
  void judge_instruction(const Instruction& instruction, const std::vector<StackFrame>& frames, Stop& stop);
  void report(const std::string& instruction, const std::optional<BadLane>& lane,
              std::vector<StackFrame> frames, Stop& stop);

  Sites& sites_;
  AwaitedCalls& calls_;
  Judge& judge_;
  FloatControl control_;
  std::set<std::string> checked_modules_;  // All of whose operations are checked anyway.
  std::set<std::string> operator_modules_;
  GuessedReturns guesses_;
  std::map<Address, std::int64_t> counts_;
  std::map<Address, std::int64_t> import_counts_;
  std::set<std::pair<Address, Address>> reported_;  // The instruction, and the place in the user's code.
};

}  // namespace tensorloupe::hunt
