#include "core/syntax/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.h"
#include "core/syntax/formula.h"
#include "core/syntax/lexer.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

struct BinaryOperator {
  std::string_view symbol;
  int precedence;
  bool is_foreign = false;
};

constexpr auto kBinaryOperators = std::to_array<BinaryOperator>(
    {{"||", 1, true}, {"&&", 2, true}, {"|", 3, true},  {"^", 4, true},  {"&", 5, true},
     {"==", 6},       {"!=", 6},       {"<", 7},        {"<=", 7},       {">", 7},
     {">=", 7},       {"<<", 8, true}, {">>", 8, true}, {"+", 9},        {"-", 9},
     {"*", 10},       {"/", 10},       {"@", 10},       {"%", 10, true}, {"//", 10, true}});

// Whether parentheses around it make a cast, even if `-` or `*` follows. A tensor may be called x_t.
bool is_type_name(std::string_view text, Grammar grammar) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"int", "long", "short", "char", "unsigned", "signed", "bool", "float",
                                       "double", "size_t", "ssize_t", "ptrdiff_t"});
  const std::string_view last = text.substr(text.find_last_of(" :") + 1);
  const bool is_typedef = last.ends_with("_t") && (grammar == Grammar::Integer || last.starts_with("int") ||
                                                   last.starts_with("uint"));
  return text.ends_with('*') || text.ends_with('&') ||
         ((is_typedef || std::ranges::count(kWords, last) != 0) &&
          text.find_first_of("+-*/@<>=(") == text.npos);
}

// Precedence climbing, which never goes back. Each `start` is the lexer's rest where the node begins.
class Parser {
  using enum Expr::Kind;

 public:
  Parser(std::string_view text, Grammar grammar) : lexer_(text), inside_{Group, "", grammar} {}

  Expr list() { return separated(List, ","); }

 private:
  using Rule = Expr (Parser::*)();

  // The innermost open bracket.
  struct Enclosure {
    Expr::Kind kind;
    std::string_view closer;
    Grammar grammar;
  };

  bool is_at(std::string_view token) const { return lexer_.peek().text == token; }
  bool is_at_slice_colon() const { return inside_.kind == Subscript && (is_at(":") || is_at("::")); }
  bool is_at_end_of_item() const {
    return is_at("") || is_at(",") || is_at(inside_.closer) || is_at_slice_colon();
  }

  Expr leaf(Expr::Kind kind, std::string_view start, bool is_foreign = false) const {
    const bool is_plain = (kind == Name && !is_foreign) || kind == View || kind == Python || kind == Group;
    return {.kind = kind, .text = lexer_.since(start), .is_foreign = is_foreign, .is_plain = is_plain};
  }

  Expr around(Expr::Kind kind, std::string_view start, Expr child, std::string_view symbol = {}) {
    Expr parent = leaf(kind, start, kind >= Conditional || (child.is_foreign && kind != Python));
    if ((parent.is_step() || kind == Call || kind == Binary) && ++operators_ > kMaxExpressionLength / 2)
      throw expression_too_long();
    if (parent.is_step()) parent.is_plain = child.is_plain && (kind == Subscript || is_identifier(symbol));
    parent.symbol = symbol;
    parent.children.push_back(std::move(child));
    return parent;
  }

  void add(Expr& parent, Expr child) const {
    parent.children.push_back(std::move(child));
    parent.text = lexer_.since(parent.text);
  }

  // An index in brackets has kMaxNesting for itself.
  Expr nested(Rule rule) {
    if (++depth_ > 2 * kMaxNesting) throw nested_too_deep();
    Expr inner = (this->*rule)();
    --depth_;
    return inner;
  }

  // Gives `parent` the items from an opening bracket to its partner.
  Expr bracketed(Expr parent, std::string_view closer, Rule rule) {
    lexer_.next();
    const std::string_view start = lexer_.rest();
    const Grammar grammar = parent.kind == Subscript ? Grammar::Integer : inside_.grammar;
    const Enclosure outer = std::exchange(inside_, {parent.kind, closer, grammar});
    do add(parent, nested(rule));
    while (lexer_.take(","));
    inside_ = outer;
    if (parent.kind != Call) parent.symbol = lexer_.since(start);
    if (!lexer_.take(closer)) parent = {Other, parent.text, "", std::move(parent.children)};
    parent.text = lexer_.since(parent.text);
    return parent;
  }

  // One item; or if there are several, a node of that kind.
  Expr separated(Expr::Kind kind, std::string_view separator) {
    const std::string_view start = lexer_.rest();
    Expr first = item();
    if (!lexer_.rest().starts_with(separator)) return first;
    Expr all = around(kind, start, std::move(first));
    while (lexer_.take(separator)) add(all, item());
    return all;
  }

  // Tokens that fit nowhere are skipped, and the expressions between them are kept.
  Expr item() {
    const std::string_view start = lexer_.rest();
    Expr first = conditional();
    if (is_at_end_of_item()) return first;
    Expr other = around(Other, start, std::move(first));
    while (!is_at_end_of_item()) {
      Expr part = conditional();
      if (part.kind == Missing) lexer_.next();
      add(other, std::move(part));
    }
    return other;
  }

  Expr index() { return separated(Slice, ":"); }

  Expr argument() {
    const std::string_view start = lexer_.rest();
    Lexer ahead = lexer_;
    const std::string_view keyword = ahead.next().text;
    if (ahead.next().text != "=" || !is_identifier(keyword)) return item();
    lexer_ = ahead;
    return around(Keyword, start, item(), keyword);
  }

  Expr conditional() {
    const std::string_view start = lexer_.rest();
    Expr condition = binary(1);
    if (inside_.kind == Subscript || !lexer_.take("?")) return condition;
    Expr choice = around(Other, start, std::move(condition));
    add(choice, nested(&Parser::conditional));
    if (!lexer_.take(":")) return choice;
    add(choice, nested(&Parser::conditional));
    choice.kind = Conditional;
    return choice;
  }

  Expr binary(int least_precedence) {
    const std::string_view start = lexer_.rest();
    Expr left = unary();
    while (true) {
      const auto* const found =
          std::ranges::find(kBinaryOperators, lexer_.peek().text, &BinaryOperator::symbol);
      if (found == kBinaryOperators.end() || found->precedence < least_precedence) return left;
      const bool may_be_template = left.kind == Binary && left.symbol == "<" && found->symbol == ">";
      left = around(Binary, start, std::move(left), lexer_.next().text);
      add(left, binary(found->precedence + 1));
      left.is_foreign = left.is_foreign || left.last().is_foreign || found->is_foreign || may_be_template;
    }
  }

  bool is_at_call() const {
    return Lexer(lexer_.rest().substr(lexer_.peek().text.size())).peek().text == "(";
  }

  Expr unary() {
    const std::string_view start = lexer_.rest();
    const bool is_c = inside_.grammar != Grammar::Shell;

    if (is_at("-") || (is_c && (is_at("+") || is_at("*") || is_at("&") || is_at("!") || is_at("~") ||
                                (is_at("sizeof") && !is_at_call())))) {
      const std::string_view symbol = lexer_.next().text;
      return around(Prefix, start, nested(&Parser::unary), symbol);
    }
    Expr node = primary();
    const Token::Kind next = lexer_.peek().kind;
    const bool is_cast = is_c && node.kind == Group && !is_at_end_of_item() &&
                         (next == Token::Kind::Word || next == Token::Kind::Number || is_at("(") ||
                          is_type_name(node.symbol, inside_.grammar));
    if (!is_cast) return with_postfixes(start, std::move(node));
    const std::string_view type = node.symbol;
    return cast(around(Cast, start, std::move(node), type), nested(&Parser::unary));
  }

  Expr cast(Expr conversion, Expr operand) const {
    conversion.is_foreign = operand.is_foreign;
    add(conversion, std::move(operand));
    return conversion;
  }

  Expr with_postfixes(std::string_view start, Expr node) {
    while (true) {
      if (is_at("[")) {
        node = bracketed(around(Subscript, start, std::move(node)), "]", &Parser::index);
      } else if (is_at("(") && (inside_.grammar != Grammar::Shell || node.kind == Name)) {
        node = bracketed(around(Call, start, std::move(node), lexer_.since(start)), ")", &Parser::argument);
      } else if (const bool is_arrow = lexer_.take("->");
                 is_arrow || lexer_.take(".") || (is_at("::") && !is_at_slice_colon())) {
        const Expr member = name();
        node = around(is_arrow ? Arrow : Dot, start, std::move(node), member.text);
        node.is_foreign = node.is_foreign || member.is_foreign;
      } else {
        return node;
      }
    }
  }

  Expr primary() {
    const std::string_view start = lexer_.rest();
    const Token::Kind kind = lexer_.peek().kind;
    if (is_at("(")) return group();
    if (inside_.grammar == Grammar::Shell)
      return tensor_parameters(lexer_.peek().text) != 0 && is_at_call() ? name() : shell_word();
    if (inside_.grammar == Grammar::Operand) {
      if (file_part(start)) return leaf(File, lexer_.take_path());
      if (python_part(start) && lexer_.take("py:"))
        return around(Python, start, is_at("(") ? group() : leaf(Name, lexer_.take_word()));
      if (lexer_.take("@")) return leaf(View, start, lexer_.take_word().empty());
    }
    if (lexer_.take("...")) return leaf(Name, start, true);
    if (is_at("{")) return bracketed(leaf(Other, start, true), "}", &Parser::list);
    if (kind == Token::Kind::Number || kind == Token::Kind::Quoted)
      return leaf(kind == Token::Kind::Number ? Number : Quoted, start, lexer_.next().text.starts_with('"'));
    if (kind != Token::Kind::Word && (!is_at("::") || is_at_slice_colon())) return leaf(Missing, start, true);
    Expr found = name();
    const std::size_t open = found.text.find("_cast<");
    if (open == std::string_view::npos || !is_at("(")) return found;
    const std::string_view type = trim(found.text.substr(open + 6, found.text.size() - open - 7));
    return cast(around(NamedCast, start, parse_expression(type), type), group());
  }

  Expr shell_word() {
    const std::string_view start = lexer_.rest();
    const std::string_view path = lexer_.take_path();
    return leaf(path.empty()       ? Missing
                : parse_real(path) ? Number
                                   : File,
                start, path.find_first_not_of("+-*/@<>=!") == path.npos);
  }

  Expr group() {
    Expr group = bracketed(leaf(Group, lexer_.rest()), ")", &Parser::list);
    group.is_foreign = group.symbol.empty();
    // It is one path, with blanks or commas.
    if (inside_.grammar == Grammar::Shell && group.first().is_foreign) group.children.front().kind = File;
    return group;
  }

  // `x`, `::ns::x`, `Traits<T>::x`, or the `f<T>` of a call.
  Expr name() {
    const std::string_view start = lexer_.rest();
    const bool has_scopes = inside_.kind != Subscript;
    bool is_template = false;
    std::string_view word;
    do {
      word = lexer_.take_word();
      // What has an index or a member is taken for a comparison, so that those get their meaning.
      const bool is_cast = word.ends_with("_cast");
      Lexer ahead = lexer_;
      if (!ahead.take_template_arguments(is_cast ? "" : inside_.kind == Group ? "[." : "[.,")) continue;
      const bool is_call = ahead.peek().text == "(" && (is_cast || inside_.grammar != Grammar::Integer);
      if (!is_call && (ahead.peek().text != "::" || !has_scopes)) continue;
      lexer_ = ahead;
      is_template = true;
    } while (has_scopes && lexer_.take("::"));
    return leaf(Name, start, is_template || word.empty());
  }

  Lexer lexer_;
  Enclosure inside_;
  int depth_ = 0;
  std::size_t operators_ = 0;
};

}  // namespace

Error expression_too_long() {
  return {ErrorKind::Limit,
          fmt::format("an expression is over the limit of {} characters", kMaxExpressionLength),
          "shorten it"};
}

Error nested_too_deep() {
  return {ErrorKind::Limit, fmt::format("operators are nested more than {} deep", kMaxNesting),
          "shorten the expression"};
}

Expr parse_expression(std::string_view text, Grammar grammar) { return Parser(text, grammar).list(); }

}  // namespace tensorloupe
