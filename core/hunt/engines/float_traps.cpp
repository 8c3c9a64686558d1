#include "core/hunt/engines/float_traps.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/compute/operations.h"

namespace tensorloupe::hunt {
namespace {

// After this many traps at one instruction, the rest of its function runs masked.
constexpr std::int64_t kMostSteps = 64;

bool is_in_openmp(const StackFrame& frame) { return is_in(frame, {"libgomp", "libomp", "libiomp"}); }

// Libraries make such values on purpose as they start. The user's own modules have no such excuse.
bool is_importing_library(const Stop& stop) {
  const std::vector<SourceFrame> frames = stop.python_frames();
  const auto loader = std::ranges::find_if(
      frames, [](const SourceFrame& frame) { return frame.file.starts_with("<frozen importlib"); });
  return loader != frames.end() &&
         std::none_of(frames.begin(), loader, [](const SourceFrame& frame) { return frame.is_users; });
}

OperationTensor scalar_of(double value, const Dtype& dtype) {
  Tensor tensor{compute::filled(value, dtype, {})};
  return {"", [tensor = std::move(tensor)](const Scope&) { return tensor; }};
}

}  // namespace

std::vector<RuntimeHook> FloatTraps::hooks() {
  std::vector<RuntimeHook> all = control_.hooks();
  all.push_back({{"feraiseexcept"}, [this](RuntimeTracer& tracer) { on_raise(tracer); }});
  return all;
}

// Code that builds an infinity bit by bit may own up to it here. Of the three exceptions, only that for an
// overflow is raised without a trap.
void FloatTraps::on_raise(RuntimeTracer& tracer) {
  constexpr std::uint64_t kOverflow = 8;
  Stop& stop = tracer.stop();
  if ((tracer.argument(0) & kOverflow) == 0 || is_importing_library(stop)) return;
  std::vector<StackFrame> frames = stop.backtrace();
  if (frames.size() < 2 || tracer.is_nested() ||
      await_operation(stop.thread, frames, false, stop.context.debugger))
    return;
  frames.erase(frames.begin());
  report("", std::nullopt, std::move(frames), stop);
}

void FloatTraps::note_site(const Site& site, const std::string& module) {
  if (site.use == Site::Use::Always) checked_modules_.insert(module);
  if (site.on_late_return) operator_modules_.insert(module);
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

// From now on that operator is watched, so its next trap needs no backtrace, and its inputs are seen.
bool FloatTraps::await_operation(std::int64_t thread, const std::vector<StackFrame>& frames, bool has_trapped,
                                 Debugger& debugger) {
  for (std::size_t level = frames.size(); level-- > 1;) {
    const Site* const site = sites_.around(frames[level - 1].pc);
    if (site == nullptr || !site->on_late_return || frames[level - 1].is_inlined) continue;
    calls_.add(thread, {{frames[level].pc, frames[level].stack_pointer}, site->on_late_return, has_trapped},
               debugger);
    sites_.set_enabled(site->code.begin, true, debugger);
    return true;
  }
  return false;
}

// A worker's stack does not lead to the operation. That of the thread which gave it the work does.
bool FloatTraps::await_other_threads(Stop& stop) {
  Debugger& debugger = stop.context.debugger;
  bool has_found = false;
  for (const Thread& thread : debugger.process()->threads()) {
    if (thread.id == stop.thread) continue;
    const std::vector<StackFrame> frames = backtrace_of(thread.id, debugger);
    if (await_operation(thread.id, frames, false, debugger) || await_caller(thread.id, frames, stop))
      has_found = true;
  }
  return has_found;
}

bool FloatTraps::await_caller(std::int64_t thread, const std::vector<StackFrame>& frames, Stop& stop) {
  if (frames.empty() || !is_cut_short(frames)) return false;
  Debugger& debugger = stop.context.debugger;
  const std::vector<AwaitedCall> guesses =
      guesses_.above(frames.front(), *stop.scope.memory, *debugger.process());
  for (const AwaitedCall& guess : guesses) calls_.add(thread, guess, debugger);
  return !guesses.empty();
}

void FloatTraps::on_caller_found(Stop& stop) {
  Debugger& debugger = stop.context.debugger;
  const std::int64_t thread = stop.thread;
  calls_.cancel(thread, [](const AwaitedCall& call) { return call.is_guess; }, debugger);
  control_.mask(thread, debugger);
  const std::vector<StackFrame> frames = stop.backtrace();
  if (frames.empty() || await_operation(thread, frames, true, debugger) || await_caller(thread, frames, stop))
    return;
  if (!calls_.has_handler_in_other(thread))
    judge_.add_blind_spot(
        fmt::format("a trap under {} was in no operation, and is not judged", frames.front().function));
  mask_until_work_is_done(frames, stop);
}

void FloatTraps::report(const std::string& instruction, const std::optional<BadLane>& lane,
                        std::vector<StackFrame> frames, Stop& stop) {
  // Generated code has no tables to unwind it by, so its callers are only the debugger's guess.
  const bool is_generated = frames.front().module.empty();
  if (is_generated) frames.resize(1);
  const std::vector<SourceFrame> native = native_frames(frames);
  const SourceFrame& place = *users_frame(native);
  const std::int64_t level = &place - native.data();
  if (!reported_.emplace(frames.front().pc, frames[level].pc).second) return;

  Operation operation{.op = !place.function.empty() ? place.function
                            : is_generated          ? "generated code"
                                                    : "code in " + place.place(),
                      .type_name = "register",
                      .callers = frames};
  Verdict::Trapped trap{.instruction = instruction, .is_in_libm = is_in(frames.front(), {"libm.", "libm-"})};
  if (lane) {
    operation.meaning = lane->meaning;
    operation.outputs = {scalar_of(lane->result, *lane->result_dtype)};
    // The math library raises an exception with operands that it has made for the purpose.
    for (const double operand : trap.is_in_libm ? std::vector<double>() : lane->operands)
      operation.inputs.push_back(scalar_of(operand, *lane->operand_dtype));
    trap.evidence = {lane->meaning, lane->result_dtype, lane->result, lane->operands};
  }
  if (place.is_users && !instruction.empty())
    trap.locals = frame_report(level, fmt::format("in frame {}", level), stop.context);
  Job job = stop.context.job();
  judge_.check_trap(operation, std::move(trap), stop, job);
}

void FloatTraps::judge_instruction(const Instruction& instruction, const std::vector<StackFrame>& frames,
                                   Stop& stop) {
  const StackFrame& top = frames.front();
  if (++counts_[top.pc] > kMostSteps) {
    if (counts_[top.pc] == kMostSteps + 1)
      judge_.add_blind_spot(
          fmt::format("{} traps so often that it now runs without traps from there to its end",
                      top.function.empty() ? "code at " + hex(top.pc) : top.function));
    return mask_until_return(frames, 1, stop);
  }
  mask_for_instruction(instruction, stop);
  Debugger& debugger = stop.context.debugger;
  const TrapAnalysis analysis =
      instruction.analyse({std::bind_front(&Debugger::read_register, &debugger),
                           std::bind_front(&Process::read_vector_register, debugger.process())},
                          *stop.scope.memory);
  const bool inherits =
      analysis.lane && judge_.finding_count() != 0 &&
      std::ranges::any_of(analysis.lane->operands, [](double value) { return std::isinf(value); });
  if (!analysis.is_harmless && !inherits) report(instruction.text(), analysis.lane, frames, stop);
}

void FloatTraps::mask_for_instruction(const Instruction& instruction, Stop& stop) {
  Debugger& debugger = stop.context.debugger;
  const ReturnPoint next{instruction.next(), stack_pointer(debugger), false};
  calls_.add(stop.thread, {.returns_to = next, .unmasks = true}, debugger);
}

// Masks the thread's traps, if the signal comes from one of ours. Returns whether that is still to be judged.
//
// Flags stay set, so they do not say whose trap it is. If it may be the program's, the instruction runs again
// without ours, and traps again if it is.
bool FloatTraps::take_trap(const Instruction& instruction, Stop& stop) {
  constexpr int kFirstFloatCode = 3;
  constexpr std::uint32_t kAllMasks = 0x1f80;
  Debugger& debugger = stop.context.debugger;
  Process& process = *debugger.process();
  const std::int64_t thread = stop.thread;
  const std::uint32_t control = process.read_float_register(thread, "mxcsr");
  const std::uint32_t ours = control_.own_masks(thread, debugger);
  const bool is_trap =
      instruction.is_vector() && process.signal_code().value_or(kFirstFloatCode) >= kFirstFloatCode;
  const bool may_be_programs = (~control & ~ours & control << kFlagShift & kAllMasks) != 0;
  const bool is_programs = !is_trap || (may_be_programs && (control & ours) == ours);
  process.pass_signal(is_programs);
  if (is_programs) {
    judge_.note("this SIGFPE is the program's own, and it gets it when it goes on");
    stop.result.stop = !judge_.request().never_stops;
    return false;
  }
  control_.note_trap(thread);
  control_.mask(thread, debugger);
  if (control_.is_restored()) return false;
  if (!may_be_programs) return true;
  judge_.add_blind_spot("a trap may have been one that the program has switched on, and is not judged");
  mask_for_instruction(instruction, stop);
  return false;
}

void FloatTraps::on_signal(Stop& stop) {
  Debugger& debugger = stop.context.debugger;
  Process& process = *debugger.process();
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
  if (await_operation(thread, frames, true, debugger)) return;
  for (std::size_t level = frames.size(); level-- > 0;) {
    if (checked_modules_.contains(frames[level].module)) return mask_until_return(frames, level + 1, stop);
  }
  const bool may_be_worker = std::ranges::any_of(frames, is_in_openmp) || frames.front().module.empty();
  // LLDB often fails to unwind an optimised Python, whose own arithmetic is in no kernel.
  const bool is_lost = !may_be_worker && !is_in(frames.front(), {"python", "libpython"}) &&
                       !operator_modules_.empty() && is_cut_short(frames);
  bool is_in_operation = (may_be_worker || is_lost) && calls_.has_handler_in_other(thread);
  if ((may_be_worker || is_lost) && !is_in_operation && !operator_modules_.empty()) {
    stop.result.needs_all_threads = !std::ranges::all_of(process.threads(), &Thread::is_stopped);
    if (stop.result.needs_all_threads) return;
    is_in_operation = await_other_threads(stop);
    if (!is_in_operation && frames.front().module.empty()) {
      judge_.add_blind_spot("a trap in generated code was in no operation, and is not judged");
      return mask_until_work_is_done(frames, stop);
    }
  }
  if (is_lost && await_caller(thread, frames, stop)) return;
  if (is_in_operation) return mask_until_work_is_done(frames, stop);
  judge_instruction(instruction, frames, stop);
}

}  // namespace tensorloupe::hunt
