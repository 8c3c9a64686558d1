#include "core/syntax/integer_expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

constexpr int kMaxIntegerDepth = 64;

struct Binary {
  std::string_view symbol;
  int precedence;
};

// A longer symbol comes before one that it starts with.
constexpr auto kBinaries = std::to_array<Binary>({{"||", 1},
                                                  {"&&", 2},
                                                  {"==", 6},
                                                  {"!=", 6},
                                                  {"<=", 7},
                                                  {">=", 7},
                                                  {"<<", 8},
                                                  {">>", 8},
                                                  {"//", 10},
                                                  {"|", 3},
                                                  {"^", 4},
                                                  {"&", 5},
                                                  {"<", 7},
                                                  {">", 7},
                                                  {"+", 9},
                                                  {"-", 9},
                                                  {"*", 10},
                                                  {"/", 10},
                                                  {"%", 10}});

struct NotOurs : std::exception {};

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

bool looks_like_type(std::string_view text) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"int", "long", "short", "char", "unsigned", "signed", "bool", "float", "double"});
  text = trim(text);
  return text.ends_with("_t") || text.ends_with('*') || text.ends_with('&') ||
         std::ranges::count(kWords, text.substr(text.rfind(' ') + 1)) != 0;
}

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
  name = trim(name);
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

class IntegerParser {
 public:
  IntegerParser(std::string_view text, Dialect dialect, const OperandReader& operand)
      : text_(text), dialect_(dialect), operand_(operand) {}

  Integer whole() {
    const Integer result = conditional();
    if (peek() != '\0') throw NotOurs();
    return result;
  }

  std::vector<std::string_view> operands() && {
    is_read_ = false;
    whole();
    return std::move(unread_);
  }

 private:
  char peek() {
    while (at_ < text_.size() && (text_[at_] == ' ' || text_[at_] == '\t')) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool take(std::string_view symbol) {
    peek();
    if (!text_.substr(at_).starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  Error refusal(ErrorKind kind, std::string_view cause, const std::string& way_out) const {
    return {kind, fmt::format("'{}' {}", text_, cause), way_out};
  }

  // What `&&`, `||` or `?` passes over is parsed and not read.
  template <class Parse>
  Integer nested(bool is_read, const Parse& parse) {
    if (++depth_ > kMaxIntegerDepth) {
      throw Error(ErrorKind::Limit, fmt::format("operators are nested more than {} deep", kMaxIntegerDepth),
                  "shorten the expression");
    }
    const bool outer = std::exchange(is_read_, is_read_ && is_read);
    const Integer result = parse();
    is_read_ = outer;
    --depth_;
    return result;
  }

  // The result has the type of the branch that is taken, since the other is never read.
  Integer conditional() {
    const Integer condition = binary(1);
    if (!take("?")) return condition;
    const Integer first = nested(is_true(condition), [&] { return conditional(); });
    if (!take(":")) throw NotOurs();
    const Integer second = nested(!is_true(condition), [&] { return conditional(); });
    return is_true(condition) ? first : second;
  }

  Integer binary(int least_precedence) {
    Integer left = unary();
    while (peek() != '\0') {
      const auto* const found = std::ranges::find_if(
          kBinaries, [&](const Binary& one) { return text_.substr(at_).starts_with(one.symbol); });
      if (found == kBinaries.end() || found->precedence < least_precedence) break;
      at_ += found->symbol.size();
      const bool is_settled = found->precedence <= 2 && is_true(left) == (found->symbol == "||");
      const Integer right = nested(!is_settled, [&] { return binary(found->precedence + 1); });
      if (found->precedence <= 2) {
        left = truth(is_true(is_settled ? left : right));
      } else if (is_read_) {
        left = apply(*found, left, right);
      }
    }
    return left;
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
    const bool floors = symbol == "//" || (symbol == "%" && dialect_ == Dialect::Python);
    const Int128 whole = (a / b) - (floors && a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    return symbol == "%" ? a - (whole * b) : whole;
  }

  Integer apply(const Binary& operation, Integer left, Integer right) const {
    const std::string_view symbol = operation.symbol;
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
    if (operation.precedence == 10) return typed(quotient(symbol, a, b));
    if (symbol == "&" || symbol == "|" || symbol == "^")
      return typed(symbol == "&" ? a & b : symbol == "|" ? a | b : a ^ b);
    if (dialect_ == Dialect::Python)
      throw refusal(ErrorKind::Usage, "compares, which Python and C do differently", "give the index itself");
    if (symbol == "!=") return truth(a != b);
    return truth((a == b && symbol.ends_with('=')) || (a < b && symbol[0] == '<') ||
                 (a > b && symbol[0] == '>'));
  }

  Integer unary() {
    const char first = peek();
    if (first == '\0') throw NotOurs();
    if (std::string_view("+-~!").find(first) != std::string_view::npos) {
      ++at_;
      Integer number = nested(true, [&] { return unary(); });
      if (first == '!') return truth(!is_true(number));
      if (first != '+') number.value = first == '-' ? -number.value : ~number.value;
      return first == '~' ? wrapped(number) : number;
    }
    const std::size_t start = at_;
    if (take("(") || take("static_cast<")) {
      const std::size_t end = text_.find(first == '(' ? ')' : '>', at_);
      if (const IntegerType* const type =
              end == std::string_view::npos ? nullptr : integer_type_named(text_.substr(at_, end - at_))) {
        at_ = end + 1;
        return cast(nested(true, [&] { return unary(); }), *type);
      }
      at_ = start;
    }
    skip_operand();
    const std::string_view text = trim(text_.substr(start, at_ - start));
    if (first >= '0' && first <= '9') return literal(text);
    // A name in parentheses is read even if its frame has not reached it.
    if (first == '(' && skip_group(text, 0) == text.size() &&
        !is_identifier(trim(text.substr(1, text.size() - 2)))) {
      at_ = start + 1;
      const Integer inside = nested(true, [&] { return conditional(); });
      if (!take(")")) throw NotOurs();
      return inside;
    }
    if (!is_read_) unread_.push_back(text);
    const std::optional<Integer> found = is_read_ ? operand_(text) : Integer{};
    if (!found) throw NotOurs();
    // GDB takes a size for an int.
    const bool is_size = text.starts_with("sizeof") && !is_word_character(text.size() > 6 ? text[6] : '_');
    return is_size ? Integer{found->value, 64, true} : *found;
  }

  std::string_view skip_word() {
    peek();
    const std::size_t start = at_;
    while (at_ < text_.size() && (is_word_character(text_[at_]) || text_[at_] == '$')) ++at_;
    return text_.substr(start, at_ - start);
  }

  void skip_operand() {
    for (bool is_prefix = true; is_prefix;) {
      const char first = peek();
      const std::size_t start = at_;
      if (first == '(' || first == '\'') {
        at_ = skip_group(text_, at_);
        const std::string_view inside = text_.substr(start + 1, at_ - start - 2);
        const char next = peek();
        is_prefix = first == '(' && (is_word_character(next) || next == '$' || looks_like_type(inside) ||
                                     (next == '(' && is_identifier(inside)));
      } else if (first != '\0' && std::string_view("*&+-~!").find(first) != std::string_view::npos) {
        ++at_;
      } else {
        take("::");
        const std::string_view word = skip_word();
        if (word.empty()) throw NotOurs();
        if (word.ends_with("_cast") && peek() == '<') at_ = std::min(text_.find('(', at_), text_.size());
        is_prefix = word == "sizeof" && peek() != '(';
      }
    }
    while (true) {
      if (peek() == '[' || peek() == '(') {
        at_ = skip_group(text_, at_);
      } else if (take(".") || take("->") || take("::")) {
        skip_word();
      } else {
        return;
      }
    }
  }

  Integer literal(std::string_view text) const {
    const std::string word = lowercase(text);
    const std::size_t end = word.find_last_not_of("ulz") + 1;
    const int base = word.starts_with("0x")   ? 16
                     : word.starts_with("0b") ? 2
                     : word.starts_with('0')  ? 8
                                              : 10;
    std::uint64_t value = 0;
    const auto [stop, failure] =
        std::from_chars(word.data() + (base == 16 || base == 2 ? 2 : 0), word.data() + end, value, base);
    if (failure == std::errc::result_out_of_range)
      throw Error(ErrorKind::Limit, fmt::format("{} overflows 64 bits", text), "give a smaller number");
    if (failure != std::errc() || stop != word.data() + end) {
      if (word.find_first_not_of("0123456789") != std::string::npos) throw NotOurs();
      throw Error(ErrorKind::Usage, fmt::format("{} starts with 0, and is no octal number", text),
                  "leave out the zero");
    }
    const bool has_u = word.find('u') != std::string::npos;
    const bool is_long = word.find_first_of("lz") != std::string::npos ||
                         value > (has_u || base != 10 ? UINT32_MAX : INT32_MAX);
    const bool is_unsigned = has_u || value > (is_long ? std::uint64_t{INT64_MAX} : INT32_MAX);
    return {value, is_long ? 64 : 32, is_unsigned && dialect_ == Dialect::C};
  }

  std::string_view text_;
  Dialect dialect_;
  const OperandReader& operand_;
  std::size_t at_ = 0;
  int depth_ = 0;
  bool is_read_ = true;
  std::vector<std::string_view> unread_;
};

}  // namespace

std::optional<std::vector<std::string_view>> integer_operands(std::string_view text) {
  try {
    return IntegerParser(text, Dialect::C, nullptr).operands();
  } catch (const NotOurs&) {
    return std::nullopt;
  }
}

std::optional<Integer> evaluate_integer(std::string_view text, Dialect dialect,
                                        const OperandReader& operand) {
  try {
    return IntegerParser(text, dialect, operand).whole();
  } catch (const NotOurs&) {
    return std::nullopt;
  }
}

}  // namespace tensorloupe
