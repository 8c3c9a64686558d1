#include "core/hunt/engines/float_traps.h"

#include <algorithm>

namespace tensorloupe::hunt {
namespace {

// After this many traps at one instruction, the rest of its function runs masked.
constexpr std::int64_t kMostSteps = 64;

}  // namespace

std::vector<RuntimeHook> FloatTraps::hooks() {
  std::vector<RuntimeHook> all = control_.hooks();
  all.push_back({{"feraiseexcept"}, [this](RuntimeTracer& tracer) { on_raise(tracer); }});
  return all;
}

void FloatTraps::on_raise(RuntimeTracer& tracer) {
  if ((tracer.argument(0) & kOverflowException) != 0 && !tracer.is_nested())
    trap_judge_.on_overflow(tracer.backtrace(), tracer.stop(), judge_);
}

// LLVM's OpenMP and MKL do. The thread that starts a parallel region is the one with code of its own beyond
// the runtime.
bool FloatTraps::may_come_back(Debugger& debugger) const {
  return std::ranges::any_of(debugger.process()->threads(), [&](const Thread& thread) {
    const std::vector<StackFrame> frames = backtrace_of(thread.id, debugger);
    const auto is_own = [](const StackFrame& frame) {
      return !is_in_openmp(frame) && !is_in(frame, {"libc.", "libpthread"});
    };
    return std::any_of(std::ranges::find_if(frames, is_in_openmp), frames.end(), is_own) ||
           (!frames.empty() && is_in(frames.front(), {"libmkl", "libm."}));
  });
}

// `level` is that of the frame to return to.
void FloatTraps::mask_until_return(const std::vector<StackFrame>& frames, std::size_t level, Stop& stop) {
  const auto is_callee = [&](std::size_t i) {
    return frames[i].stack_pointer != frames[i - 1].stack_pointer;
  };
  while (level < frames.size() && !is_callee(level)) ++level;
  // A breakpoint at an address that the unwinder has only guessed could corrupt the code.
  if (level < frames.size() && !frames[level].module.empty()) {
    if (const ReturnPoint point{frames[level].pc, frames[level].stack_pointer};
        point.is_on_stack(*stop.scope.memory))
      return calls_.add(stop.thread, {.returns_to = point, .unmasks = true}, stop.context.debugger);
  }
  judge_.add_blind_spot(
      "a thread trapped in code whose caller cannot be found, and has run without traps since");
}

void FloatTraps::mask_until_work_is_done(const std::vector<StackFrame>& frames, Stop& stop) {
  const auto runtime = std::ranges::find_if(frames, is_in_openmp);
  mask_until_return(
      frames, runtime == frames.end() || runtime == frames.begin() ? 1 : runtime - frames.begin(), stop);
}

void FloatTraps::judge_instruction(const Instruction& instruction, const std::vector<StackFrame>& frames,
                                   Stop& stop) {
  if (const std::int64_t count = ++counts_[frames.front().pc]; count > kMostSteps) {
    if (count == kMostSteps + 1) judge_.add_blind_spot(traps_often_text(frames.front()));
    return mask_until_return(frames, 1, stop);
  }
  mask_for_instruction(instruction, stop);
  Debugger& debugger = stop.context.debugger;
  const TrapAnalysis analysis =
      instruction.analyse({std::bind_front(&Debugger::read_register, &debugger),
                           std::bind_front(&Process::read_vector_register, debugger.process())},
                          *stop.scope.memory);
  trap_judge_.on_trap(instruction, analysis, frames, stop, judge_,
                      [&](std::int64_t level) { return locals_text(level, stop.context); });
}

void FloatTraps::mask_for_instruction(const Instruction& instruction, Stop& stop) {
  Debugger& debugger = stop.context.debugger;
  const ReturnPoint next{instruction.next(), stack_pointer(debugger), false};
  calls_.add(stop.thread, {.returns_to = next, .unmasks = true}, debugger);
}

// Masks the thread's traps, if the signal comes from one of ours. Returns whether that is still to be judged.
//
// If it may be the program's, the instruction runs again without ours, and traps again if it is.
bool FloatTraps::take_trap(const Instruction& instruction, Stop& stop) {
  constexpr int kFirstFloatCode = 3;
  Debugger& debugger = stop.context.debugger;
  Process& process = *debugger.process();
  const std::int64_t thread = stop.thread;
  const std::uint32_t control = process.read_float_register(thread, "mxcsr");
  const std::uint32_t ours = control_.own_masks(thread, debugger);
  const bool is_trap =
      instruction.is_vector() && process.signal_code().value_or(kFirstFloatCode) >= kFirstFloatCode;
  const bool may_be_programs = may_be_programs_trap(control, ours);
  const bool is_programs = !is_trap || (may_be_programs && (control & ours) == ours);
  process.pass_signal(is_programs);
  if (is_programs) {
    judge_.note(kOwnSignal);
    stop.result.stop = !judge_.request().never_stops;
    return false;
  }
  control_.note_trap(thread);
  control_.mask(thread, debugger);
  if (control_.is_restored()) return false;
  if (!may_be_programs) return true;
  judge_.add_blind_spot(kMaybeOwnTrap);
  mask_for_instruction(instruction, stop);
  return false;
}

void FloatTraps::on_signal(Stop& stop) {
  Debugger& debugger = stop.context.debugger;
  const std::int64_t thread = stop.thread;
  const Address place = program_counter(debugger);
  const Instruction instruction(place, *stop.program.memory);
  if (!take_trap(instruction, stop)) return;
  if (calls_.has_handler(thread)) {
    calls_.calls_of(thread).front().unmasks = true;
    return;
  }
  if (is_importing_library(stop)) {
    return ++import_counts_[place] > kMostSteps ? mask_until_return(stop.backtrace(), 1, stop)
                                                : mask_for_instruction(instruction, stop);
  }
  const std::vector<StackFrame> frames = stop.backtrace();
  if (frames.empty()) return mask_until_return(frames, 1, stop);
  for (std::size_t level = frames.size(); level-- > 0;) {
    if (checked_modules_.contains(frames[level].module)) return mask_until_return(frames, level + 1, stop);
  }
  if (may_be_worker(frames) && calls_.has_handler_in_other(thread))
    return mask_until_work_is_done(frames, stop);
  judge_instruction(instruction, frames, stop);
}

}  // namespace tensorloupe::hunt
