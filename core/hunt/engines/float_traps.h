#pragma once

#include "core/hunt/engines/float_control.h"

namespace tensorloupe::hunt {

// --fast with breakpoints: the CPU raises SIGFPE at an instruction that is about to make a NaN or an
// infinity.
//
// The thread's traps are then masked, so the instruction runs again as it would have without us, and unmasked
// at a breakpoint further on. Healthy kernels trap too, in values that they throw away. So inside a library's
// operation, only the output counts.
class FloatTraps {
 public:
  // Unmasks them in every thread.
  FloatTraps(Sites& sites, AwaitedCalls& calls, Judge& judge, RuntimeTracer& tracer)
      : calls_(calls), judge_(judge), control_(sites, judge, tracer) {}

  static bool are_supported(Debugger& debugger) { return debugger.read_register("mxcsr").has_value(); }

  FloatControl& control() { return control_; }
  std::vector<RuntimeHook> hooks();
  void note_site(const Site& site, const std::string& module) {
    if (site.use == Site::Use::Always) checked_modules_.insert(module);
  }

  // Masks them for good. A signal that comes all the same is swallowed.
  void restore(Debugger& debugger) { control_.restore(debugger); }

  // Whether some thread is in code that has saved its masks, and will put them back.
  bool may_come_back(Debugger& debugger) const;

  void on_signal(Stop& stop);

 private:
  bool take_trap(const Instruction& instruction, Stop& stop);
  void on_raise(RuntimeTracer& tracer);
  void mask_for_instruction(const Instruction& instruction, Stop& stop);
  void mask_until_return(const std::vector<StackFrame>& frames, std::size_t level, Stop& stop);
  void mask_until_work_is_done(const std::vector<StackFrame>& frames, Stop& stop);
  void judge_instruction(const Instruction& instruction, const std::vector<StackFrame>& frames, Stop& stop);

  AwaitedCalls& calls_;
  Judge& judge_;
  FloatControl control_;
  std::set<std::string> checked_modules_;  // All of whose operations are checked anyway.
  TrapJudge trap_judge_;
  std::map<Address, std::int64_t> counts_;
  std::map<Address, std::int64_t> import_counts_;
};

}  // namespace tensorloupe::hunt
