#pragma once

#include <cstdint>
#include <string_view>

namespace tensorloupe {

// Those whose programs a hunt can follow, by their numbers in an ELF header.
enum class Cpu : std::uint8_t { X86 = 62, Aarch64 = 183 };

// That of the agent.
#ifdef __aarch64__
inline constexpr Cpu kOwnCpu = Cpu::Aarch64;
#else
inline constexpr Cpu kOwnCpu = Cpu::X86;
#endif

// What a debugger writes over an instruction. It is aligned to its size.
constexpr std::string_view breakpoint_of(Cpu cpu) {
  return cpu == Cpu::X86 ? std::string_view("\xcc") : std::string_view("\0\0\x20\xd4", 4);
}

// For integers and pointers. On x86-64, the address of a result in memory takes the first.
constexpr int argument_registers_of(Cpu cpu) { return cpu == Cpu::X86 ? 6 : 8; }

}  // namespace tensorloupe
