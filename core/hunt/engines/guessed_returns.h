#pragma once

#include "core/hunt/engines/awaited_calls.h"

// No debugger can unwind MKL's AVX-512 kernels, which are assembly without unwind tables. Their callers are
// in the same library, and have tables. So we wait at every return address of that library on the stack.
namespace tensorloupe::hunt {

// Whether a backtrace ends before the start of its thread.
bool is_cut_short(const std::vector<StackFrame>& frames);

class GuessedReturns {
 public:
  // Most are left over from earlier calls. Each follows a call instruction, so a breakpoint there is safe.
  std::vector<AwaitedCall> above(const StackFrame& top, Memory& memory, Process& process);

 private:
  std::map<std::uint64_t, Range> texts_;  // By module.
};

}  // namespace tensorloupe::hunt
