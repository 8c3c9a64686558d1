#include "core/syntax/integer_expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

// A sum or a product stays exact, so that `-n` and `i - n` count from the end whatever their type. For any
// other use an unsigned value wraps first, as it has in the program.
Integer wrapped(Integer number) {
  if (number.is_unsigned) number.value &= (Int128{1} << number.bits) - 1;
  return number;
}

void convert_to_common_type(Integer& left, Integer& right) {
  const int bits = std::max(left.bits, right.bits);
  const bool is_unsigned =
      (left.bits == bits && left.is_unsigned) || (right.bits == bits && right.is_unsigned);
  for (Integer* number : {&left, &right})
    *number = {number->bits < bits ? wrapped(*number).value : number->value, bits, is_unsigned};
}

Integer truth(bool is_true) { return {is_true ? 1 : 0}; }
bool is_true(const Integer& number) { return wrapped(number).value != 0; }

struct IntegerType {
  std::string_view name;
  int bits;
  bool is_unsigned;
};

// Those whose width we can be sure of, but for `long` and its kin on a 32-bit target.
const IntegerType* integer_type_named(std::string_view name) {
  static constexpr auto kTypes = std::to_array<IntegerType>({
      {"short", 16, false},
      {"int", 32, false},
      {"long", 64, false},
      {"long long", 64, false},
      {"unsigned", 32, true},
      {"unsigned int", 32, true},
      {"unsigned long", 64, true},
      {"size_t", 64, true},
      {"ssize_t", 64, false},
      {"ptrdiff_t", 64, false},
      {"int32_t", 32, false},
      {"int64_t", 64, false},
      {"uint32_t", 32, true},
      {"uint64_t", 64, true},
  });
  const auto* const found =
      std::ranges::find(kTypes, name.substr(name.starts_with("std::") ? 5 : 0), &IntegerType::name);
  return found == kTypes.end() ? nullptr : found;
}

Integer cast(const Integer& number, const IntegerType& type) {
  const Int128 modulus = Int128{1} << type.bits;
  const Int128 low = wrapped(number).value & (modulus - 1);
  return {type.is_unsigned || low < modulus / 2 ? low : low - modulus, std::max(type.bits, 32),
          type.is_unsigned};
}

struct Arithmetic {
  std::string_view text;
  Dialect dialect;
  const OperandReader& read;
  const std::function<bool(const Expr&)>& accepts_unread;

  // What `&&`, `||` or `?` passes over is checked and not read.
  std::optional<Integer> value(const Expr& node, bool is_read, int depth = 0) const {
    using enum Expr::Kind;
    if (depth > kMaxNesting) throw nested_too_deep();
    if (node.kind == Number) return literal(node.text);
    if (node.kind == Binary) return binary(node, is_read, depth);
    if (node.kind == Conditional) return conditional(node, is_read, depth);
    // Where a number is wanted, as in `(v[c ? 1 : 2])`, colons are C's.
    if (node.kind == Slice) return value(parse_expression(node.text, Grammar::Integer), is_read, depth);
    // A name in parentheses is read even if its frame has not reached it.
    if (node.kind == Group && !is_identifier(node.symbol)) return value(node.first(), is_read, depth + 1);
    if (node.kind == Prefix && node.symbol.find_first_of("+-~!") == 0) {
      const std::optional<Integer> number = value(node.first(), is_read, depth + 1);
      return number ? std::optional(unary(node.symbol[0], *number)) : std::nullopt;
    }
    const bool converts =
        node.kind == Cast || (node.kind == NamedCast && node.text.starts_with("static_cast"));
    if (const IntegerType* const type = converts ? integer_type_named(node.symbol) : nullptr) {
      const std::optional<Integer> number = value(node.last(), is_read, depth + 1);
      return number ? std::optional(cast(*number, *type)) : std::nullopt;
    }
    // An error before the fault says more than the debugger would of the whole.
    if (node.kind == Other || node.kind == List) value(node.first(), is_read, depth + 1);
    if (node.is_foreign) return std::nullopt;
    if (!is_read) return accepts_unread(node) ? std::optional(Integer{}) : std::nullopt;
    const std::optional<Integer> found = read(node);
    const bool is_size = node.symbol == "sizeof" && !node.is_step();  // GDB takes a size for an int.
    return found && is_size ? Integer{found->value, 64, true} : found;
  }

  Error refusal(ErrorKind kind, std::string_view cause, const std::string& way_out) const {
    return {kind, fmt::format("'{}' {}", text, cause), way_out};
  }

  // The result has the type of the branch that is taken, since the other is never read.
  std::optional<Integer> conditional(const Expr& node, bool is_read, int depth) const {
    const std::optional<Integer> condition = value(node.first(), is_read, depth);
    if (!condition) return std::nullopt;
    const bool holds = is_true(*condition);
    const std::optional<Integer> first = value(node.children[1], is_read && holds, depth + 1);
    const std::optional<Integer> second = first ? value(node.last(), is_read && !holds, depth + 1) : first;
    return second && holds ? first : second;
  }

  // A long sum is a loop, and no nesting.
  std::optional<Integer> binary(const Expr& root, bool is_read, int depth) const {
    std::vector<const Expr*> chain{&root};
    while (chain.back()->first().kind == Expr::Kind::Binary) chain.push_back(&chain.back()->first());
    std::optional<Integer> left = value(chain.back()->first(), is_read, depth);
    for (; !chain.empty(); chain.pop_back()) {
      const std::string_view symbol = chain.back()->symbol;
      if (!left || symbol == "@") return std::nullopt;
      const bool is_logical = symbol == "&&" || symbol == "||";
      const bool is_settled = is_logical && is_true(*left) == (symbol == "||");
      const std::optional<Integer> right = value(chain.back()->last(), is_read && !is_settled, depth + 1);
      if (!right) return std::nullopt;
      if (is_read)
        left = is_logical ? truth(is_true(is_settled ? *left : *right)) : apply(symbol, *left, *right);
    }
    return left;
  }

  static Integer unary(char symbol, Integer number) {
    if (symbol == '!') return truth(!is_true(number));
    if (symbol != '+') number.value = symbol == '-' ? -number.value : ~number.value;
    return symbol == '~' ? wrapped(number) : number;
  }

  Integer product(Integer left, Int128 right) const {
    constexpr Int128 kLargest = Int128{1} << 100;
    const bool overflows = __builtin_mul_overflow(left.value, right, &left.value) || left.value > kLargest ||
                           left.value < -kLargest;
    if (overflows && !left.is_unsigned)
      throw refusal(ErrorKind::Limit, "overflows 64 bits", "give smaller numbers");
    return overflows ? wrapped(left) : left;
  }

  Int128 quotient(std::string_view symbol, Int128 a, Int128 b) const {
    if (b == 0) throw refusal(ErrorKind::Usage, "divides by zero", "check the divisor");
    const bool floors = symbol == "//" || (symbol == "%" && dialect == Dialect::Python);
    const Int128 whole = (a / b) - (floors && a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    return symbol == "%" ? a - (whole * b) : whole;
  }

  Integer apply(std::string_view symbol, Integer left, Integer right) const {
    if (symbol == "<<" || symbol == ">>") {
      if (right.value < 0 || right.value > 63)
        throw refusal(ErrorKind::Usage, "shifts by less than 0 or more than 63 bits", "check the count");
      left = wrapped(left);
      if (symbol == "<<") return wrapped(product(left, Int128{1} << right.value));
      return {left.value >> right.value, left.bits, left.is_unsigned};
    }
    convert_to_common_type(left, right);
    const auto typed = [&](Int128 value) { return Integer{value, left.bits, left.is_unsigned}; };
    if (symbol == "*") return product(left, right.value);
    if (symbol == "+" || symbol == "-")
      return typed(left.value + (symbol == "+" ? right.value : -right.value));

    const Int128 a = wrapped(left).value;
    const Int128 b = wrapped(right).value;
    if (symbol[0] == '/' || symbol == "%") return typed(quotient(symbol, a, b));
    if (symbol == "&" || symbol == "|" || symbol == "^")
      return typed(symbol == "&" ? a & b : symbol == "|" ? a | b : a ^ b);
    if (dialect == Dialect::Python)
      throw refusal(ErrorKind::Usage, "compares, which Python and C do differently", "give the index itself");
    if (symbol == "!=") return truth(a != b);
    return truth((a == b && symbol.ends_with('=')) || (a < b && symbol[0] == '<') ||
                 (a > b && symbol[0] == '>'));
  }

  std::optional<Integer> literal(std::string_view digits) const {
    const std::string word = lowercase(digits);
    const std::size_t end = word.find_last_not_of("ulz") + 1;
    const int base = word.starts_with("0x")   ? 16
                     : word.starts_with("0b") ? 2
                     : word.starts_with('0')  ? 8
                                              : 10;
    std::uint64_t value = 0;
    const auto [stop, failure] =
        std::from_chars(word.data() + (base == 16 || base == 2 ? 2 : 0), word.data() + end, value, base);
    if (failure == std::errc::result_out_of_range)
      throw Error(ErrorKind::Limit, fmt::format("{} overflows 64 bits", digits), "give a smaller number");
    if (failure != std::errc() || stop != word.data() + end) {
      if (word.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
      throw Error(ErrorKind::Usage, fmt::format("{} starts with 0, and is no octal number", digits),
                  "leave out the zero");
    }
    const bool has_u = word.find('u') != std::string::npos;
    const bool is_long = word.find_first_of("lz") != std::string::npos ||
                         value > (has_u || base != 10 ? UINT32_MAX : INT32_MAX);
    const bool is_unsigned = has_u || value > (is_long ? std::uint64_t{INT64_MAX} : INT32_MAX);
    return Integer{value, is_long ? 64 : 32, is_unsigned && dialect == Dialect::C};
  }
};

}  // namespace

std::optional<Integer> evaluate_integer(const Expr& tree, Dialect dialect, const OperandReader& operand) {
  return Arithmetic{tree.text, dialect, operand, [](const Expr&) { return true; }}.value(tree, true);
}

bool is_integer_arithmetic(const Expr& tree, const std::function<bool(const Expr&)>& accepts) {
  return Arithmetic{tree.text, Dialect::C, nullptr, accepts}.value(tree, false).has_value();
}

}  // namespace tensorloupe
