#pragma once

#include <xmmintrin.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace tensorloupe::agent {

struct Hook;

// In DWARF's order: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, and rip.
using Registers = std::array<std::uint64_t, 17>;

// The bits of a return address that may hold a signature.
inline std::uint64_t signature_bits() { return 0; }

// A hooked call, on its thread's stack. preload/x86_64/entries.cpp has the same offsets.
struct CallFrame {
  std::array<std::uint64_t, 6> arguments;
  std::uint64_t rax;
  std::uint64_t r10;
  const Hook* hook;
  std::array<std::uint64_t, 5> kept;  // rbx, and r12 to r15.
  std::array<std::uint64_t, 2> results;
  std::array<std::uint64_t, 16> float_arguments;
  const std::uint64_t* base;  // The caller's rbp, the return address, and the arguments on the stack.
  std::uint64_t original;     // The function as it was.
  alignas(16) std::array<std::byte, 112> agents_own;

  std::uint64_t result_address() const { return arguments[0]; }

  // As they were at the function's entry.
  Registers registers(std::uint64_t entry) const {
    const auto& [rdi, rsi, rdx, rcx, r8, r9] = arguments;
    const auto& [rbx, r12, r13, r14, r15] = kept;
    const auto rsp = reinterpret_cast<std::uintptr_t>(&base[1]);
    return {rax, rdx, rcx, rbx, rsi, rdi, base[0], rsp, r8, r9, r10, 0, r12, r13, r14, r15, entry};
  }
};
static_assert(offsetof(CallFrame, base) == 256 && sizeof(CallFrame) == 384);

// While it lives, nothing traps. The program sees none of the flags that are raised meanwhile.
class QuietFloats {
 public:
  // The modes are those of rounding, and of flushing to zero.
  explicit QuietFloats(bool keeps_modes) { _mm_setcsr((keeps_modes ? before_ : 0) | _MM_MASK_MASK); }
  ~QuietFloats() { _mm_setcsr(before_); }
  QuietFloats(const QuietFloats&) = delete;
  QuietFloats& operator=(const QuietFloats&) = delete;

 private:
  std::uint32_t before_ = _mm_getcsr();
};

inline long raw_system_call(long number, long first, long second, long third, long fourth) {
  register long r10 asm("r10") = fourth;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(r10)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace tensorloupe::agent
