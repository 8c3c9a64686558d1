// Where the program's threads enter the agent. The offsets are those of CallFrame, Callbacks and CallOut.
#include <bit>

#include "core/agent/preload/preload.h"

namespace tensorloupe::agent {

static_assert(offsetof(Callbacks, on_entry) == 8 && offsetof(Callbacks, on_return) == 16);
static_assert(offsetof(CallOut, arguments) == 8 && offsetof(CallOut, floats) == 584 &&
              offsetof(CallOut, results) == 648 && offsetof(CallOut, x8) == 672);

// A hook comes with itself in x17. The rest goes as on x86-64, whose file says why.
asm(R"(
  .pushsection .text
  .macro function name
  .globl \name
  .hidden \name
  .type \name, %function
  .p2align 4
\name:
  .endm

  .macro each_argument move, frame
  \move x0, x1, [\frame]
  \move x2, x3, [\frame, 16]
  \move x4, x5, [\frame, 32]
  \move x6, x7, [\frame, 48]
  \move x8, x17, [\frame, 64]
  \move q0, q1, [\frame, 192]
  \move q2, q3, [\frame, 224]
  \move q4, q5, [\frame, 256]
  \move q6, q7, [\frame, 288]
  .endm
  .macro each_kept move, frame
  \move x19, x20, [\frame, 80]
  \move x21, x22, [\frame, 96]
  \move x23, x24, [\frame, 112]
  \move x25, x26, [\frame, 128]
  \move x27, x28, [\frame, 144]
  .endm
  .macro has_frame
  .cfi_def_cfa x29, 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  .endm
  .macro leave_frame
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  .endm
  .macro push_512_bytes from
  sub sp, sp, 512
  .set offset, 0
  .rept 16
  ldp q0, q1, [\from, offset]
  stp q0, q1, [sp, offset]
  .set offset, offset + 32
  .endr
  .endm
  .macro call_back offset
  adrp x16, tensorloupe_callbacks+\offset
  ldr x16, [x16, :lo12:tensorloupe_callbacks+\offset]
  blr x16
  .endm

  function tensorloupe_call
  .cfi_startproc
  hint 34  // bti c
  stp x29, x30, [sp, -16]!
  mov x29, sp
  has_frame
  sub sp, sp, 432
  each_argument stp, sp
  each_kept stp, sp
  str x29, [sp, 176]
  mov x0, sp
  call_back 8
  and w0, w0, 255
  cmp w0, 1
  b.eq tensorloupe_await
  b.hi 1f
  each_argument ldp, sp
  ldr x16, [sp, 184]
  .cfi_remember_state
  leave_frame
  br x16
  .cfi_restore_state
1:
  ldr x0, [sp, 160]
  leave_frame
  ret
  .cfi_endproc
  .size tensorloupe_call, . - tensorloupe_call

  function tensorloupe_await
  .cfi_startproc
  .cfi_personality 0x1b, tensorloupe_unwind
  has_frame
  add x9, x29, 16
  push_512_bytes x9
  sub x9, x29, 432
  each_argument ldp, x9
  ldr x16, [x9, 184]
  blr x16
  sub x9, x29, 432
  stp x0, x1, [x9, 160]
  stp q0, q1, [sp]
  stp q2, q3, [sp, 32]
  mov x0, x9
  call_back 16
  ldp q0, q1, [sp]
  ldp q2, q3, [sp, 32]
  ldp x0, x1, [x29, 160-432]
  leave_frame
  ret
  .cfi_endproc
  .size tensorloupe_await, . - tensorloupe_await

  function tensorloupe_stop_in
  .cfi_startproc
  has_frame
  hint 34
  stp x29, x30, [sp, -160]!
  each_kept stp, sp
  each_kept ldp, x0
  ldr x29, [x0, 176]
  bl 2f
  each_kept ldp, sp
  ldp x29, x30, [sp], 160
  ret
  .cfi_endproc
  .size tensorloupe_stop_in, . - tensorloupe_stop_in

  .globl tensorloupe_finding
  .type tensorloupe_finding, %function
tensorloupe_finding:
2:
  .cfi_startproc
  ret
  .cfi_endproc
  .size tensorloupe_finding, . - tensorloupe_finding

  function tensorloupe_call_out
  .cfi_startproc
  .cfi_personality 0x1b, tensorloupe_catch
  stp x29, x30, [sp, -16]!
  mov x29, sp
  has_frame
  str x0, [sp, -16]!
  add x9, x0, 72
  push_512_bytes x9
  add x9, x9, 512
  ld1 {v0.1d, v1.1d, v2.1d, v3.1d}, [x9], 32
  ld1 {v4.1d, v5.1d, v6.1d, v7.1d}, [x9]
  ldr x16, [x0]
  ldr x8, [x0, 672]
  ldp x6, x7, [x0, 56]
  ldp x4, x5, [x0, 40]
  ldp x2, x3, [x0, 24]
  ldp x0, x1, [x0, 8]
  blr x16
  ldr x9, [x29, -16]
  str x0, [x9, 648]
  str x1, [x9, 656]
  leave_frame
  ret
  .cfi_endproc
  .size tensorloupe_call_out, . - tensorloupe_call_out
  .popsection
)");

// ldr x16, .+8; br x16; and the address.
Jump jump_between(const char* /*from*/, const void* to) {
  const std::array<std::uint64_t, 2> words{0xd61f0200'58000050, reinterpret_cast<std::uintptr_t>(to)};
  return {std::bit_cast<std::array<char, sizeof words>>(words), sizeof words};
}

}  // namespace tensorloupe::agent
