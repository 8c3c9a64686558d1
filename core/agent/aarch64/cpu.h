#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace tensorloupe::agent {

struct Hook;

// In DWARF's order: x0 to x30, sp and pc.
using Registers = std::array<std::uint64_t, 33>;

// The bits of a return address that may hold a signature. A CPU without those ignores xpaclri.
inline std::uint64_t signature_bits() {
  constexpr std::uint64_t kAll = (std::uint64_t{1} << 55) - 1;
  register std::uint64_t x30 asm("x30") = kAll;
  asm("hint #7" : "+r"(x30));
  return kAll & ~x30;
}

// A hooked call, on its thread's stack. preload/aarch64/entries.cpp has the same offsets.
struct CallFrame {
  std::array<std::uint64_t, 8> arguments;
  std::uint64_t x8;
  const Hook* hook;
  std::array<std::uint64_t, 10> kept;  // x19 to x28.
  std::array<std::uint64_t, 2> results;
  const std::uint64_t* base;  // The caller's x29, the return address, and the arguments on the stack.
  std::uint64_t original;     // The function as it was.
  std::array<std::uint64_t, 16> float_arguments;
  alignas(16) std::array<std::byte, 112> agents_own;

  std::uint64_t result_address() const { return x8; }

  // As they were at the function's entry.
  Registers registers(std::uint64_t entry) const {
    Registers all{};
    *std::ranges::copy(arguments, all.begin()).out = x8;
    std::ranges::copy(
        std::array<std::uint64_t, 4>{base[0], base[1], reinterpret_cast<std::uintptr_t>(&base[2]), entry},
        std::ranges::copy(kept, &all[19]).out);
    return all;
  }
};
static_assert(offsetof(CallFrame, base) == 176 && sizeof(CallFrame) == 432);

// While it lives, nothing traps. The program sees none of the flags that are raised meanwhile.
class QuietFloats {
 public:
  // The modes are those of rounding, and of flushing to zero.
  explicit QuietFloats(bool keeps_modes) {
    constexpr std::uint64_t kTraps = 0x9f00;
    asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control_), "=r"(flags_) : : "memory");
    if (control_ != 0) asm volatile("msr fpcr, %0" : : "r"(keeps_modes ? control_ & ~kTraps : 0) : "memory");
  }
  ~QuietFloats() {
    if (control_ != 0) asm volatile("msr fpcr, %0" : : "r"(control_) : "memory");
    asm volatile("msr fpsr, %0" : : "r"(flags_) : "memory");
  }
  QuietFloats(const QuietFloats&) = delete;
  QuietFloats& operator=(const QuietFloats&) = delete;

 private:
  std::uint64_t control_ = 0;
  std::uint64_t flags_ = 0;
};

inline long raw_system_call(long number, long first, long second, long third, long fourth) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = first;
  register long x1 asm("x1") = second;
  register long x2 asm("x2") = third;
  register long x3 asm("x3") = fourth;
  asm volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
}

}  // namespace tensorloupe::agent
