#pragma once

#include <array>
#include <cstdint>

namespace tensorloupe {

// The agent's call of a function of the program, whose arguments and results are integer words.
struct CallOut {
  std::uint64_t function;
  std::array<std::uint64_t, 10> arguments{};  // Six go in registers, and the rest on the stack.
  std::array<std::uint64_t, 2> results{};

  // The _Unwind_Exception that it has thrown, or 0. The program's __cxa_begin_catch must be given that.
  std::uint64_t thrown = 0;
};

}  // namespace tensorloupe
