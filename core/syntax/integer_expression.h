#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/scan/statistics/moments.h"

// The arithmetic of an index, a length or a stride. docs/commands.md has the rules.
//
// It is ours because a debugger gives `dims[-1]` another meaning, and LLDB's takes milliseconds even for
// `n - 1`.
namespace tensorloupe {

// With the width and the sign of its C type, after promotion.
struct Integer {
  Int128 value = 0;
  int bits = 32;
  bool is_unsigned = false;
};

enum class Dialect : std::uint8_t { C, Python };

// Evaluates whatever is no literal and no operator: a path, a call or a cast. Absent if that is no integer.
using OperandReader = std::function<std::optional<Integer>(std::string_view text)>;

// Absent if an operand is no integer, or the syntax is not that of such arithmetic.
std::optional<Integer> evaluate_integer(std::string_view text, Dialect dialect, const OperandReader& operand);

// The operands that it would read, on any branch. Absent if the syntax is not that of such arithmetic.
std::optional<std::vector<std::string_view>> integer_operands(std::string_view text);

}  // namespace tensorloupe
