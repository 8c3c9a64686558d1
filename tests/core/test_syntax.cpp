// The lexer, the parser and what reads their tree. The compiler is the oracle of precedence.
#include <catch2/catch.hpp>

#include "core/adapters/own_types/terms.h"
#include "core/base/text.h"
#include "core/syntax/access_path.h"
#include "core/syntax/formula.h"
#include "core/syntax/integer_expression.h"
#include "core/syntax/lexer.h"
#include "core/syntax/syntax.h"
#include "tests/core/fake_host.h"

namespace tensorloupe::test {
namespace {

using Texts = std::vector<std::string_view>;

Texts tokens_of(std::string_view text) {
  Texts tokens;
  for (Lexer lexer(text); lexer.peek().kind != Token::Kind::End;) tokens.push_back(lexer.next().text);
  return tokens;
}

// "{+ a b}" for `a + b`.
std::string outline(const Expr& tree) {
  constexpr auto kLabels = std::to_array<std::string_view>(
      {"",     "", "",     "",     "", "",  "py",    "group", ".",    "->",   "index",
       "call", "", "cast", "cast", "", "?", "slice", "=",     "list", "other"});
  if (tree.children.empty()) return tree.text.empty() ? "_" : std::string(tree.text);
  std::string text = "{" + std::string(kLabels.at(static_cast<std::size_t>(tree.kind)));
  if (text == "{" || text == "{." || text == "{->" || text == "{=") text += tree.symbol;
  for (const Expr& child : tree.children) text += " " + outline(child);
  return text + "}";
}

std::string outline(std::string_view text, Grammar grammar = Grammar::Operand) {
  return outline(parse_expression(text, grammar));
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

// Whether each node's children lie in its text, in order.
bool is_well_nested(const Expr& tree) {
  const char* end = tree.text.data();
  for (const Expr& child : tree.children) {
    if (child.text.empty()) continue;
    if (child.text.data() < end || !is_well_nested(child)) return false;
    end = std::to_address(child.text.end());
  }
  return end <= std::to_address(tree.text.end());
}

}  // namespace

TEST_CASE("the lexer cuts C's tokens") {
  CHECK(tokens_of(" a->b$1 <=1e-3-0xe-.5f") == Texts{"a", "->", "b$1", "<=", "1e-3", "-", "0xe", "-", ".5f"});
  CHECK(tokens_of(R"(1'000+']'"a\"b"x)") == Texts{"1'000", "+", "']'", R"("a\"b")", "x"});
  CHECK(tokens_of("a<<=b:::it's") == Texts{"a", "<<", "=", "b", "::", ":", "it", "'", "s"});
  CHECK(tokens_of(" ").empty());
}

TEST_CASE("a path leaves its subscripts and its transpose") {
  for (const auto& [text, path] : {std::pair{"a-1.npy + b", "a-1.npy"},
                                   {"a[0].npy[1, 2].T, 3", "a[0].npy"},
                                   {"a.npz#b.T[0]", "a.npz#b"},
                                   {R"("a (1).npy"#b))", R"("a (1).npy"#b)"},
                                   {"a[b.npy[0, 1]", "a[b.npy"}})
    CHECK(Lexer(text).take_path() == path);
}

TEST_CASE("only what writes is refused") {
  for (const char* text : {"a = 1", "a>>=1", "f(i++)", "--i", "a or_eq b", "a === b", "'=' = 1"})
    CHECK_THROWS_WITH(refuse_side_effects(text), Catch::Contains("would change the program"));
  for (const char* text : {"a == b != c <= d >= e", "m[\"a=b\"]", "'='", "a - -b", "for_eq"})
    CHECK_NOTHROW(refuse_side_effects(text));
  CHECK_THROWS_WITH(refuse_side_effects("it's = 1"), Catch::Contains("unmatched '"));
}

TEST_CASE("the parser gives one tree for C's syntax and ours") {
  CHECK(outline("-a.T @ b - c * 2 < d") == "{< {- {@ {- {.T a}} b} {* c 2}} d}");
  CHECK(outline("(float*)&p->v[1][::2, i]") ==
        "{cast {group {* float _}} {& {index {index {->v p} 1} {slice _ _ 2} i}}}");
  CHECK(outline("(n) - (int)-1") == "{- {group n} {cast {group int} {- 1}}}");
  CHECK(outline("static_cast<A<b, c>*>(p)[0]") == "{index {cast {list {< A b} {> c {* _}}} {group p}} 0}");
  CHECK(outline("sum(@v@py:x.w, axis=ns::k)") == "{call sum {@ @v {.w {py x}}} {=axis ns::k}}");
  CHECK(outline("file:a-b.npy[0] - t[py:n]") == "{- {index file:a-b.npy 0} {index t {slice py n}}}");
  CHECK(outline("x as *const f32") == "{other x {* as const} f32}");
  CHECK(outline("abs(/a/b-1.npy)/2 - abs", Grammar::Shell) == "{- {/ {call abs /a/b-1.npy} 2} abs}");
}

TEST_CASE("angle brackets compare unless they can be a template's") {
  CHECK(outline("f<a>(b)") == "{call f<a> b}");
  CHECK(outline("f<a>(b)", Grammar::Integer) == "{> {< f a} {group b}}");
  CHECK(outline("Traits<a, b>::n + 1", Grammar::Integer) == "{+ Traits<a, b>::n 1}");
  CHECK(outline("n < v[-1] > (c)") == "{> {< n {index v {- 1}}} {group c}}");
  CHECK(outline("multiply(a < b, c > (d))") == "{call multiply {< a b} {> c {group d}}}");
}

TEST_CASE("a formula has only the operators of tensors") {
  for (const char* text : {"a + b", "-a", "sum(a % 2)", "(t[:])", "a.T[0]", "(a % 2) + b"})
    CHECK(has_operation(parse_expression(text)));
  for (const char* text : {"a", "(a[0])", "a + b % 2", "f(a + b)", "*a.T", "a + ", "f<int>(a) + b", "sum()"})
    CHECK_FALSE(has_operation(parse_expression(text)));
}

TEST_CASE("trailing subscripts apply to all before them") {
  const Expr tree = parse_expression("(float*)p + n [1][:4]");
  const AccessPath all = access_path(tree);
  CHECK(outline(*all.subscripts.back()) ==
        "{index {index {+ {cast {group {* float _}} p} n} 1} {slice _ 4}}");
  CHECK(all.object->text == "(float*)p + n");
  CHECK(access_path(tree, 1).object->text == "(float*)p + n [1]");
  CHECK(access_path(parse_expression("file:it's (1.npy[0, 1]")).object->text == "file:it's (1.npy");
}

TEST_CASE("integer arithmetic is the compiler's") {
  const auto value = [](std::string_view text) {
    const auto read = [](const Expr& name) {
      return name.text == "n" ? std::optional(Integer{5}) : std::nullopt;
    };
    return static_cast<std::int64_t>(
        evaluate_integer(parse_expression(text, Grammar::Integer), Dialect::C, read)
            .value_or(Integer{-99})
            .value);
  };
#pragma GCC diagnostic ignored "-Wparentheses"
#define AS_COMPILED(text) CHECK(value(#text) == (text))
  const int n = 5;
  AS_COMPILED(n - 3 - 1 + 2 * 7 / 4 % 2);
  AS_COMPILED(n | 010 ^ 0x1c & 6 + n);
  AS_COMPILED(n * 2 >> 1 << 2);
  AS_COMPILED(1 == 4 < n);
  AS_COMPILED(n < 3 ? 1 : n > 4 && !n || ~n ? -n / 2 : 7);
  AS_COMPILED((unsigned)-n / 2 + static_cast<short>(n * 20000));
#undef AS_COMPILED
  CHECK(value("n || unread") == 1);
  CHECK(value("n || 1.5") == -99);
}

TEST_CASE("a term is arithmetic on paths, with no calls") {
  for (const char* text :
       {"dims[n ? 1 : 0] * $0", "$outer->a.b[$i]", "(int)$frame.ns::k // 2", "a < b && c > (d)"})
    CHECK_NOTHROW(check_term(text));
  for (const char* text :
       {"f(1)", "*p", "a . b", "$outer", "ns::k", "a[0, 1]", "(float)a", "n || sizeof n", ""})
    CHECK_THROWS_WITH(check_term(text), Catch::Contains("is no path"));
}

TEST_CASE("the debugger gets each index as a number from the start") {
  FakeHost host;
  host.run("tensor-print", "(char*) f(t[-1][n ? n - 3 : 0], \"[-1]\")");
  CHECK(host.evaluated.back() == "(char*) f(t[1][2], \"[-1]\")");
}

TEST_CASE("any text has a tree, whose height is bounded") {
  const std::initializer_list<std::string_view> pieces = {
      "a", "1", " ", "(", ")", "[", "]", "{",   "}",   ",",     ":",   "?",    ".",
      "-", "*", "<", ">", "=", "'", "@", "int", "py:", "file:", "sum", "_cast"};
  Random random(3);
  for (int round = 0; round < 5000; ++round) {
    std::string text;
    for (std::int64_t i = random.between(0, 12); i > 0; --i) text += random.one_of(pieces);
    const Expr tree =
        parse_expression(text, random.one_of({Grammar::Operand, Grammar::Shell, Grammar::Integer}));
    const AccessPath path = access_path(tree);
    if (tree.text != trim(text) || !is_well_nested(tree) || !is_well_nested(*path.object)) FAIL(text);
  }
  for (const char* piece : {"(", "a[", "- ", "(int)", "a?"})
    CHECK_THROWS_WITH(parse_expression(repeated(piece, 100000)), Catch::Contains("nested more than"));
  for (const char* piece : {"a<", ".", "a+", "[]"})
    CHECK_THROWS_WITH(parse_expression(repeated(piece, 100000)), Catch::Contains("over the limit"));
}

}  // namespace tensorloupe::test
