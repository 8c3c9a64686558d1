#include "core/hunt/engines/trap_judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/compute/operations.h"

namespace tensorloupe::hunt {
namespace {

OperationTensor scalar_of(double value, const Dtype& dtype) {
  Tensor tensor{compute::filled(value, dtype, {})};
  return {"", [tensor = std::move(tensor)](const Scope&) { return tensor; }};
}

}  // namespace

bool is_in_openmp(const StackFrame& frame) { return is_in(frame, {"libgomp", "libomp", "libiomp"}); }

// MKL's AVX-512 kernels have no tables to unwind them by. LLDB often fails to unwind an optimised Python,
// whose own arithmetic is in no kernel.
bool may_be_worker(const std::vector<StackFrame>& frames) {
  const auto is_start = [](const StackFrame& frame) {
    return frame.function == "main" ||
           is_in(frame, {"libc.", "libc-", "libpthread", "ld-", "python", "libpython"});
  };
  const bool is_cut_short = std::ssize(frames) < kLongestBacktrace && std::ranges::none_of(frames, is_start);
  return is_cut_short || frames.front().module.empty() || std::ranges::any_of(frames, is_in_openmp);
}

bool is_importing_library(const CallSite& site) {
  const std::vector<SourceFrame> frames = site.python_frames();
  const auto loader = std::ranges::find_if(
      frames, [](const SourceFrame& frame) { return frame.file.starts_with("<frozen importlib"); });
  return loader != frames.end() &&
         std::none_of(frames.begin(), loader, [](const SourceFrame& frame) { return frame.is_users; });
}

std::string traps_often_text(const StackFrame& top) {
  return fmt::format("{} traps so often that it now runs without traps",
                     top.function.empty() ? "code at " + hex(top.pc) : top.function);
}

void TrapJudge::on_trap(const Instruction& instruction, const TrapAnalysis& analysis,
                        std::vector<StackFrame> frames, const CallSite& site, Judge& judge,
                        const Locals& locals) {
  const bool inherits =
      analysis.lane && judge.finding_count() != 0 &&
      std::ranges::any_of(analysis.lane->operands, [](double value) { return std::isinf(value); });
  if (!analysis.is_harmless && !inherits)
    report(instruction.text(), analysis.lane, std::move(frames), site, judge, locals);
}

void TrapJudge::on_overflow(std::vector<StackFrame> frames, const CallSite& site, Judge& judge) {
  if (frames.size() < 2 || is_importing_library(site)) return;
  frames.erase(frames.begin());
  report("", std::nullopt, std::move(frames), site, judge, nullptr);
}

void TrapJudge::report(const std::string& instruction, const std::optional<BadLane>& lane,
                       std::vector<StackFrame> frames, const CallSite& site, Judge& judge,
                       const Locals& locals) {
  // Generated code has no tables to unwind it by, so its callers are only a guess.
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
  if (place.is_users && locals) trap.locals = locals(level);
  Job job(nullptr, 1);
  judge.check_trap(operation, std::move(trap), site, job);
}

}  // namespace tensorloupe::hunt
