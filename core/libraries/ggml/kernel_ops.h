#pragma once

#include <cstdint>
#include <string_view>

namespace tensorloupe::ggml {

// An op that ggml's CPU backend computes from contiguous float32. It aborts the program for what it does not
// support, so no other op is given to it.
struct KernelOp {
  enum class Kind : std::uint8_t {
    Moves,
    Orders,  // It gives indices.
    Plain,
    Activation,   // A debug build asserts that its values are finite.
    HalfTable,    // An activation that the CPU looks up in float16.
    Angles,       // It takes sines or cosines.
    Convolution,  // It rounds its input to its kernel's dtype.
  };
  Kind kind;
  int summed_axes = 0;  // A sum has at most the elements of so many axes of the first source.
};

// Null for any other.
const KernelOp* find_kernel_op(std::string_view op);

}  // namespace tensorloupe::ggml
