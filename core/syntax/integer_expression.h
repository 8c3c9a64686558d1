#pragma once

#include <functional>
#include <optional>

#include "core/scan/statistics/moments.h"
#include "core/syntax/parser.h"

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

  bool fits_int64() const { return value == static_cast<std::int64_t>(value); }
};

enum class Dialect : std::uint8_t { C, Python };

// Evaluates whatever is no literal and no operator: a path, a call or a cast. Absent if that is no integer.
using OperandReader = std::function<std::optional<Integer>(const Expr& operand)>;

// Absent if an operand is no integer, or the syntax is not that of such arithmetic.
std::optional<Integer> evaluate_integer(const Expr& tree, Dialect dialect, const OperandReader& operand);

// Whether the syntax is that of such arithmetic, and `accepts` takes the operands on every branch.
bool is_integer_arithmetic(const Expr& tree, const std::function<bool(const Expr& operand)>& accepts);

}  // namespace tensorloupe
