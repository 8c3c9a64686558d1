#pragma once

#include <array>
#include <cstdint>

namespace tensorloupe {

// The agent's call of a function of the program, whose results are integer words.
struct CallOut {
  static constexpr std::size_t kRegisters = 6;

  std::uint64_t function;
  std::array<std::uint64_t, kRegisters + 64> arguments{};  // The rest go on the stack.
  std::array<std::uint64_t, 8> floats{};
  std::array<std::uint64_t, 2> results{};

  // The _Unwind_Exception that it has thrown, or 0. The program's __cxa_begin_catch must be given that.
  std::uint64_t thrown = 0;
};

}  // namespace tensorloupe
