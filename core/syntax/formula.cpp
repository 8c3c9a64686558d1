#include "core/syntax/formula.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

using Kind = Formula::Kind;

constexpr int kMaxDepth = 64;

constexpr auto kOfOneTensor =
    std::to_array<std::string_view>({"abs", "sqrt", "exp", "log", "softmax", "transpose", "reshape", "astype",
                                     "sum", "mean", "min", "max", "norm", "argmax", "view"});
constexpr auto kOfTwoTensors =
    std::to_array<std::string_view>({"multiply", "matmul", "mxfp8", "mxfp4", "nvfp4"});

// From the loosest to the tightest. A longer symbol comes before one that it starts with.
constexpr std::array<std::array<std::string_view, 6>, 3> kOperators{
    {{"==", "!=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "@"}}};

struct NoFormula : std::exception {};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Whether parentheses around it make a cast, even if `-` or `*` follows.
bool is_type_name(std::string_view text) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"int", "long", "short", "char", "unsigned", "signed", "bool", "float",
                                       "double", "size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t"});
  text = trim(text);
  const std::string_view last = text.substr(text.find_last_of(" :") + 1);
  const bool has_width = (last.starts_with("int") || last.starts_with("uint")) && last.ends_with("_t");
  return text.ends_with('*') || text.ends_with('&') ||
         (text.find_first_of("+-*/@<>=(") == std::string_view::npos &&
          (has_width || std::ranges::count(kWords, last) != 0));
}

Formula::Argument argument_in(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || text.substr(equals).starts_with("==") ||
      !is_identifier(trim(text.substr(0, equals))))
    return {{}, text};
  return {trim(text.substr(0, equals)), trim(text.substr(equals + 1))};
}

class Parser {
 public:
  Parser(std::string_view text, BareWords words, int depth) : text_(text), words_(words), depth_(depth) {}

  Formula whole() {
    Formula formula = binary(0);
    if (peek() != '\0') throw NoFormula();
    return formula;
  }

 private:
  char peek() {
    while (at_ < text_.size() && (text_[at_] == ' ' || text_[at_] == '\t')) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  std::string_view rest() {
    peek();
    return text_.substr(at_);
  }

  bool take(std::string_view symbol) {
    if (symbol.empty() || !rest().starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  std::string_view take_word() {
    const std::string_view text = rest();
    const auto length = static_cast<std::size_t>(
        std::ranges::find_if(text, [](char c) { return !is_word_character(c) && c != '$'; }) - text.begin());
    at_ += length;
    return text.substr(0, length);
  }

  // Returns what is between the brackets.
  std::string_view take_group() {
    const std::size_t start = std::exchange(at_, skip_group(text_, at_));
    return trim(text_.substr(start + 1, at_ - start - 2));
  }

  Formula node(Kind kind, std::size_t start, std::string_view name = {}) const {
    return {kind, trim(text_.substr(start, at_ - start)), name};
  }

  Formula around(Formula operand, Kind kind, std::size_t start, std::string_view name = {}) const {
    Formula outer = node(kind, start, name);
    outer.operands.push_back(std::move(operand));
    return outer;
  }

  // What we cannot parse is left to the debugger.
  Formula inner(std::string_view text) const {
    if (depth_ == kMaxDepth || text.empty()) throw NoFormula();
    try {
      return Parser(text, words_, depth_ + 1).whole();
    } catch (const NoFormula&) {
      return {Kind::Leaf, text};
    }
  }

  Formula binary(std::size_t level) {
    if (level == kOperators.size()) return unary();
    const std::size_t start = at_;
    Formula left = binary(level + 1);
    while (true) {
      const auto* const symbol =
          std::ranges::find_if(kOperators.at(level), [&](std::string_view one) { return take(one); });
      if (symbol == kOperators.at(level).end()) return left;
      // Those are a template's arguments.
      if (left.is_comparison() && left.name == "<" && *symbol == ">") throw NoFormula();
      Formula right = binary(level + 1);
      left = around(std::move(left), Kind::Binary, start, *symbol);
      left.operands.push_back(std::move(right));
    }
  }

  Formula after_prefix() {
    if (++depth_ > kMaxDepth) throw NoFormula();
    Formula operand = unary();
    --depth_;
    return operand;
  }

  bool take_cast() {
    if (peek() != '(' || words_ == BareWords::Files) return false;
    const std::size_t start = at_;
    const bool is_type = is_type_name(take_group());
    if (const char next = peek();
        next != '\0' && (is_type || is_word_character(next) || next == '$' || next == '('))
      return true;
    at_ = start;
    return false;
  }

  Formula unary() {
    const std::size_t start = at_;
    if (take("-")) return around(after_prefix(), Kind::Negation, start);
    const bool is_size = rest().starts_with("sizeof ");
    if (words_ == BareWords::Program && (take("*") || take("&") || take("!") || take("~") || take("+") ||
                                         (is_size && take("sizeof")) || take_cast())) {
      after_prefix();
      return node(Kind::Leaf, start);
    }
    Formula formula = primary();
    while (true) {
      const std::size_t before = at_;
      if (peek() == '[') {
        const std::size_t open = at_;
        take_group();
        formula = formula.kind <= Kind::Number
                      ? node(Kind::Leaf, start)
                      : around(std::move(formula), Kind::Subscript, start, text_.substr(open, at_ - open));
      } else if (words_ == BareWords::Program && peek() == '(') {
        take_group();
        formula = node(Kind::Leaf, start);
      } else if (const bool is_dot = take("."); is_dot || take("->") || take("::")) {
        formula = take_word() == "T" && is_dot ? around(std::move(formula), Kind::Transposed, start)
                                               : node(Kind::Leaf, start);
      } else {
        at_ = before;
        return formula;
      }
    }
  }

  Formula primary() {
    const char first = peek();
    const std::size_t start = at_;
    if (first == '(') return group();
    if (std::optional<Formula> found = call()) return std::move(*found);
    if (words_ == BareWords::Files || file_part(rest())) return path();
    if (is_digit(first) || (first == '.' && rest().size() > 1 && is_digit(rest()[1]))) return number();
    if (python_part(rest())) at_ += 3;
    if (peek() == '(' || peek() == '\'') {
      take_group();
      return node(Kind::Leaf, start);
    }
    if (!take("@")) take("::");
    const std::string_view word = take_word();
    if (word.empty()) throw NoFormula();
    if (word.ends_with("_cast") && peek() == '<') at_ = std::min(text_.find('(', at_), text_.size());
    return node(Kind::Leaf, start);
  }

  // A name in parentheses is a leaf with a meaning of its own.
  Formula group() {
    const std::size_t start = at_;
    Formula inside = inner(take_group());
    const bool is_one_leaf = inside.kind == Kind::Leaf && words_ == BareWords::Program &&
                             !is_own_leaf(inside.text) && !inside.text.ends_with(']');
    return is_one_leaf ? node(Kind::Leaf, start) : around(std::move(inside), Kind::Group, start);
  }

  std::optional<Formula> call() {
    const std::size_t start = at_;
    const std::string_view name = take_word();
    const std::size_t tensors =
        std::ranges::count(kOfOneTensor, name) + (2 * std::ranges::count(kOfTwoTensors, name));
    if (tensors == 0 || peek() != '(') {
      at_ = start;
      return std::nullopt;
    }
    const std::string_view inside = take_group();
    Formula formula = node(Kind::Call, start, name);
    for (const std::string_view text : split_outside_groups(inside, ',')) {
      if (text.empty()) return node(Kind::Leaf, start);
      if (formula.operands.size() < tensors) {
        formula.operands.push_back(inner(text));
      } else {
        formula.arguments.push_back(argument_in(text));
      }
    }
    return formula;
  }

  Formula number() {
    const std::size_t start = at_;
    const bool is_hex = lowercase(rest().substr(0, 2)) == "0x";
    for (char last = '\0'; at_ < text_.size(); last = text_[at_++]) {
      const char c = text_[at_];
      const bool is_exponent =
          (c == '+' || c == '-') && (is_hex ? last == 'p' || last == 'P' : last == 'e' || last == 'E');
      if (!is_word_character(c) && c != '.' && c != '\'' && !is_exponent) break;
    }
    return node(Kind::Number, start);
  }

  Formula path() {
    const std::size_t start = at_;
    while (at_ < text_.size() && std::string_view(" \t,()").find(text_[at_]) == std::string_view::npos)
      at_ = text_[at_] == '"' || text_[at_] == '[' ? skip_group(text_, at_) : at_ + 1;
    const std::string_view word = text_.substr(start, at_ - start);
    if (word.empty() ||
        (words_ == BareWords::Files && word.find_first_not_of("+-*/@<>=!") == std::string_view::npos))
      throw NoFormula();
    if (parse_real(word)) return node(Kind::Number, start);
    // Brackets and .T at its end are taken off again.
    std::size_t end = std::min(word.find(".T["), word.size());
    while (word.substr(0, end).ends_with(".T")) end -= 2;
    at_ = start + end;
    return node(Kind::Leaf, start);
  }

  std::string_view text_;
  BareWords words_;
  int depth_;
  std::size_t at_ = 0;
};

}  // namespace

std::optional<Formula> parse_formula(std::string_view text, BareWords words) {
  try {
    return Parser(text, words, 0).whole();
  } catch (const NoFormula&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // A path may have brackets that do not pair.
  }
}

bool is_own_leaf(std::string_view text) {
  const Expression expression = parse_expression(text);
  using enum Expression::Source;
  return (expression.source != Program && expression.source != Address) ||
         !std::ranges::all_of(expression.subscripts, &Postfix::is_single_index);
}

bool has_operation(const Formula& formula) {
  if (formula.kind == Kind::Group && formula.operands.front().kind == Kind::Leaf)
    return is_own_leaf(formula.operands.front().text);
  if (formula.kind == Kind::Group || formula.kind == Kind::Subscript)
    return has_operation(formula.operands.front());
  return formula.kind > Kind::Number;
}

std::string advice_on_formulas(std::string_view text) {
  bool has_operator = false;
  for (std::size_t i = 1; i < text.size(); ++i) {
    const bool is_call = text[i] == '(' && is_word_character(text[i - 1]);
    has_operator = has_operator || is_call ||
                   std::string_view("%^|").find(text[i]) != std::string_view::npos ||
                   text.substr(i).starts_with("& ");
  }
  if (!has_operator) return "";
  std::vector<std::string> names(kOfOneTensor.begin(), kOfOneTensor.end());
  names.insert(names.end(), kOfTwoTensors.begin(), kOfTwoTensors.end());
  return "outside brackets, tensors have + - * / @ .T, comparisons, and " + join(names, " ");
}

std::string program_text(const Formula& formula) {
  std::string text(formula.text);
  const auto place = [&](std::string_view part) {
    return static_cast<std::size_t>(part.data() - formula.text.data());
  };
  const auto blank = [&](std::size_t start, std::size_t length) { text.replace(start, length, length, ' '); };
  formula.each([&](const Formula& part) {
    if (part.kind == Kind::Leaf && file_part(part.text)) {
      const std::string_view head = parse_expression(part.text).head;
      blank(place(head), head.size());
    }
    for (const auto& [keyword, value] : part.arguments) {
      if (!keyword.empty()) blank(place(keyword), formula.text.substr(place(keyword)).find('=') + 1);
    }
  });
  return text;
}

}  // namespace tensorloupe
