// Where the agent calls the program. An exception ends here, with no help from a C++ library.
#include <unwind.h>

#include <cerrno>
#include <csetjmp>

#include "core/agent/preload/preload.h"

namespace tensorloupe::agent {
namespace {

struct Catcher {
  CallOut& call;
  std::jmp_buf place;
};

[[gnu::tls_model("initial-exec")]] thread_local Catcher* catcher;

}  // namespace

static_assert(offsetof(CallOut, arguments) == 8 && offsetof(CallOut, floats) == 568 &&
              offsetof(CallOut, results) == 632);

// The unwinder calls it for the frame below, once it has cleaned up all inner ones.
extern "C" [[gnu::used, gnu::visibility("hidden")]] _Unwind_Reason_Code tensorloupe_catch(
    int /*version*/, _Unwind_Action phase, _Unwind_Exception_Class /*language*/, _Unwind_Exception* thrown) {
  if ((phase & _UA_FORCE_UNWIND) != 0) return _URC_CONTINUE_UNWIND;
  if ((phase & _UA_SEARCH_PHASE) != 0) return _URC_HANDLER_FOUND;
  catcher->call.thrown = reinterpret_cast<std::uintptr_t>(thrown);
  _longjmp(catcher->place, 1);
}

extern "C" [[gnu::visibility("hidden")]] void tensorloupe_call_out(CallOut* call);

asm(R"(
  .pushsection .text
  .globl tensorloupe_call_out
  .hidden tensorloupe_call_out
  .type tensorloupe_call_out, @function
tensorloupe_call_out:
  .cfi_startproc
  .cfi_personality 0x1b, tensorloupe_catch
  pushq %rbx
  .cfi_def_cfa_offset 16
  .cfi_offset %rbx, -16
  movq %rdi, %rbx
  subq $512, %rsp
  .cfi_adjust_cfa_offset 512
  .set place, 0
  .rept 32
  movups 56+place(%rbx), %xmm0
  movups %xmm0, place(%rsp)
  .set place, place + 16
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movq 568+8*\number(%rbx), %xmm\number
  .endr
  .set place, 8
  .irp register, rdi, rsi, rdx, rcx, r8, r9
  movq place(%rbx), %\register
  .set place, place + 8
  .endr
  call *(%rbx)
  movq %rax, 632(%rbx)
  movq %rdx, 640(%rbx)
  addq $512, %rsp
  .cfi_def_cfa_offset 16
  popq %rbx
  .cfi_def_cfa_offset 8
  ret
  .cfi_endproc
  .size tensorloupe_call_out, . - tensorloupe_call_out
  .popsection
)");

void call_out(CallOut& call) {
  const int error = errno;
  Catcher own{call};
  catcher = &own;
  if (_setjmp(own.place) == 0) tensorloupe_call_out(&call);
  catcher = nullptr;
  errno = error;
}

}  // namespace tensorloupe::agent
