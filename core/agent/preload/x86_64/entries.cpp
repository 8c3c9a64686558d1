// Where the program's threads enter the agent. The offsets are those of CallFrame and Callbacks.
#include <cstring>

#include "core/agent/preload/preload.h"

namespace tensorloupe::agent {

static_assert(offsetof(Callbacks, on_entry) == 8 && offsetof(Callbacks, on_return) == 16 &&
              offsetof(Callbacks, on_signal) == 32 && offsetof(Callbacks, on_thread) == 40);

// A hook comes with itself in r11.
// An awaited function is called from here, with a copy of the first 512 bytes of its arguments on the stack.
// No return address is replaced, so exceptions and backtraces pass as through any other frame.
asm(R"(
  .pushsection .text
  .macro function name
  .globl \name
  .hidden \name
  .type \name, @function
  .p2align 4
\name:
  .endm

  .macro each_argument move
  .set offset, -384
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10
  \move movq, %\register
  .set offset, offset + 8
  .endr
  .set offset, -256
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  \move movups, %xmm\number
  .set offset, offset + 16
  .endr
  .endm
  .macro save instruction, register
  \instruction \register, offset(%rbp)
  .endm
  .macro restore instruction, register
  \instruction offset(%rbp), \register
  .endm
  .macro each_kept move, base
  .set offset, 72
  .irp register, rbx, r12, r13, r14, r15
  .ifc \move, save
  movq %\register, offset(\base)
  .else
  movq offset(\base), %\register
  .endif
  .set offset, offset + 8
  .endr
  .endm

  function tensorloupe_call
  .cfi_startproc
  endbr64
  pushq %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  movq %rsp, %rbp
  .cfi_def_cfa_register %rbp
  subq $384, %rsp
  each_argument save
  each_kept save, %rsp
  movq %r11, 64(%rsp)
  movq %rbp, 256(%rsp)
  movq %rsp, %rdi
  andq $-16, %rsp
  call *tensorloupe_callbacks+8(%rip)
  cmpb $1, %al
  je tensorloupe_await
  ja 1f
  each_argument restore
  movq 264-384(%rbp), %r11
  .cfi_remember_state
  leave
  .cfi_def_cfa %rsp, 8
  jmp *%r11
  .cfi_restore_state
1:
  movq 112-384(%rbp), %rax
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size tensorloupe_call, . - tensorloupe_call

  function tensorloupe_await
  .cfi_startproc
  .cfi_personality 0x1b, tensorloupe_unwind
  .cfi_def_cfa %rbp, 16
  .cfi_offset %rbp, -16
  subq $512, %rsp
  .set offset, 0
  .rept 32
  movups 16+offset(%rbp), %xmm0
  movups %xmm0, offset(%rsp)
  .set offset, offset + 16
  .endr
  each_argument restore
  call *264-384(%rbp)
  movq %rax, 112-384(%rbp)
  movq %rdx, 120-384(%rbp)
  movups %xmm0, (%rsp)
  movups %xmm1, 16(%rsp)
  leaq -384(%rbp), %rdi
  call *tensorloupe_callbacks+16(%rip)
  movups (%rsp), %xmm0
  movups 16(%rsp), %xmm1
  movq 112-384(%rbp), %rax
  movq 120-384(%rbp), %rdx
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size tensorloupe_await, . - tensorloupe_await

  # A debugger sees the hooked call's caller above this, and none of the agent's frames.
  function tensorloupe_stop_in
  .cfi_startproc
  .cfi_def_cfa %rbp, 16
  .cfi_offset %rbp, -16
  endbr64
  subq $120, %rsp
  movq %rbp, (%rsp)
  each_kept save, %rsp
  each_kept restore, %rdi
  movq 256(%rdi), %rbp
  call 2f
  each_kept restore, %rsp
  movq (%rsp), %rbp
  addq $120, %rsp
  ret
  .cfi_endproc
  .size tensorloupe_stop_in, . - tensorloupe_stop_in

  .globl tensorloupe_finding
  .type tensorloupe_finding, @function
tensorloupe_finding:
2:
  .cfi_startproc
  ret
  .cfi_endproc
  .size tensorloupe_finding, . - tensorloupe_finding

  # These two leave no frame under the program's own function.
  function tensorloupe_signal
  .cfi_startproc
  endbr64
  .irp register, rdi, rsi, rdx
  pushq %\register
  .cfi_adjust_cfa_offset 8
  .endr
  call *tensorloupe_callbacks+32(%rip)
  .irp register, rdx, rsi, rdi
  popq %\register
  .cfi_adjust_cfa_offset -8
  .endr
  testq %rax, %rax
  jz 3f
  jmp *%rax
3:
  ret
  .cfi_endproc
  .size tensorloupe_signal, . - tensorloupe_signal

  function tensorloupe_thread
  .cfi_startproc
  endbr64
  pushq %rdi
  .cfi_adjust_cfa_offset 8
  call *tensorloupe_callbacks+40(%rip)
  popq %rdi
  .cfi_adjust_cfa_offset -8
  movq %rdx, %rdi
  jmp *%rax
  .cfi_endproc
  .size tensorloupe_thread, . - tensorloupe_thread
  .popsection
)");

static_assert(offsetof(CallOut, arguments) == 8 && offsetof(CallOut, floats) == 568 &&
              offsetof(CallOut, results) == 632);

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

// An endbr64 stays.
Jump jump_between(const char* from, const void* to) {
  const std::size_t kept = std::memcmp(from, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
  Jump jump{{}, kept + 5};
  const std::int64_t distance = static_cast<const char*>(to) - (from + jump.size);
  const auto near = static_cast<std::int32_t>(distance);
  std::memcpy(jump.bytes.data(), from, kept);
  jump.bytes[kept] = '\xe9';
  std::memcpy(&jump.bytes[kept + 1], &near, sizeof near);
  return near == distance ? jump : Jump{};
}

}  // namespace tensorloupe::agent
