#pragma once

#include <array>
#include <cstdint>

#include "core/base/cpu.h"

namespace tensorloupe {

// The agent's call of a function of the program, whose results are integer words.
struct CallOut {
  static constexpr std::size_t kRegisters = argument_registers_of(kOwnCpu);

  std::uint64_t function;
  std::array<std::uint64_t, kRegisters + 64> arguments{};  // The rest go on the stack.
  std::array<std::uint64_t, 8> floats{};
  std::array<std::uint64_t, 2> results{};

  // The _Unwind_Exception that it has thrown, or 0. The program's __cxa_begin_catch must be given that.
  std::uint64_t thrown = 0;

  std::uint64_t x8 = 0;

  // For a function that returns in memory. Returns where its first argument goes.
  std::uint64_t* return_into(std::uint64_t address) {
    (kOwnCpu == Cpu::X86 ? arguments[0] : x8) = address;
    return &arguments[kOwnCpu == Cpu::X86 ? 1 : 0];
  }
};

}  // namespace tensorloupe
