#pragma once

#include "core/hunt/engines/instruction.h"
#include "core/hunt/engines/program_site.h"

namespace tensorloupe::hunt {

// The masks in mxcsr for an invalid operation, a division by zero and an overflow. Each has its flag seven
// bits lower, where the x87 has both its mask and its flag.
inline constexpr std::uint32_t kTrapMasks = 0x80 | 0x200 | 0x400;
inline constexpr int kFlagShift = 7;
inline constexpr std::uint32_t kTrapFlags = kTrapMasks >> kFlagShift;

// With these alone set, mxcsr is as a thread starts.
inline constexpr std::uint32_t kAllMasks = 0x1f80;

// Those that the program has not unmasked for itself. feenableexcept and its kind do that in both units.
constexpr std::uint32_t unwanted_traps(std::uint32_t x87_control) {
  return kTrapMasks & x87_control << kFlagShift;
}

// Flags stay set, so they do not say whose trap it is. `ours` are the masks that we have cleared.
constexpr bool may_be_programs_trap(std::uint32_t mxcsr, std::uint32_t ours) {
  return (~mxcsr & ~ours & mxcsr << kFlagShift & kAllMasks) != 0;
}

// The argument of feraiseexcept. Of the three exceptions, only this is raised without a trap.
inline constexpr std::uint64_t kOverflowException = 8;

inline constexpr const char* kOwnSignal = "this SIGFPE is the program's own, and it gets it when it goes on";
inline constexpr const char* kMaybeOwnTrap =
    "a trap may have been one that the program has switched on, and is not judged";
inline constexpr const char* kNoTraps =
    "--fast sets no traps on ARM, where most CPUs have none, so only the libraries' operations are checked";
inline constexpr const char* kMaskedByProgram =
    "the program has masked the traps itself; hunt without --fast";
inline constexpr const char* kX87Raised =
    "x87 arithmetic, as of long double, may have made a bad value, and does not trap";

bool is_in_openmp(const StackFrame& frame);

// Whether the thread may be working for another one: its stack does not lead to the program's own code.
bool may_be_worker(const std::vector<StackFrame>& frames);

// Libraries make bad values on purpose as they start. The user's own modules have no such excuse.
bool is_importing_library(const CallSite& site);

// The blind spot of an instruction that is given up.
std::string traps_often_text(const StackFrame& top);

// Makes findings of the traps that are in no library's operation, once for each place.
class TrapJudge {
 public:
  // The table of tensors in the frame of that level. It may be null.
  using Locals = std::function<std::string(std::int64_t level)>;

  void on_trap(const Instruction& instruction, const TrapAnalysis& analysis, std::vector<StackFrame> frames,
               const CallSite& site, Judge& judge, const Locals& locals);

  // Code that builds an infinity bit by bit may own up to it. `frames` start with feraiseexcept.
  void on_overflow(std::vector<StackFrame> frames, const CallSite& site, Judge& judge);

 private:
  void report(const std::string& instruction, const std::optional<BadLane>& lane,
              std::vector<StackFrame> frames, const CallSite& site, Judge& judge, const Locals& locals);

  std::set<std::pair<Address, Address>> reported_;  // The instruction, and the place in the user's code.
};

}  // namespace tensorloupe::hunt
