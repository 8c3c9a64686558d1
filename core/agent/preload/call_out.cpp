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

static_assert(offsetof(CallOut, arguments) == 8 && offsetof(CallOut, results) == 88);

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
  .irp place, 80, 72, 64, 56
  pushq \place(%rbx)
  .cfi_adjust_cfa_offset 8
  .endr
  .set place, 8
  .irp register, rdi, rsi, rdx, rcx, r8, r9
  movq place(%rbx), %\register
  .set place, place + 8
  .endr
  call *(%rbx)
  movq %rax, 88(%rbx)
  movq %rdx, 96(%rbx)
  addq $32, %rsp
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
