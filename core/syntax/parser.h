#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/error.h"

// The tree of an expression: C's syntax, with NumPy's slices and `@`, and with our own names. It has no
// types.
namespace tensorloupe {

struct Expr {
  enum class Kind : std::uint8_t {  // example          symbol  children
    Missing,                        //
    Name,                           // ns::x, $rsi
    Number,                         // 1e-3
    Quoted,                         // "key", 'c'
    View,                           // @name
    File,                           // file:a.npz#b
    Python,                         // py:x, py:(p)             x
    Group,                          // (x)              x       x
    Dot,                            // x.m              m       x
    Arrow,                          // x->m             m       x
    Subscript,                      // x[i, j]          i, j    x i j
    Call,                           // f(a, b)          f       f a b
    Prefix,                         // -x, sizeof x     -       x
    Cast,                           // (T)x             T       (T) x
    NamedCast,                      // some_cast<T>(x)  T       T (x)
    Binary,                         // a + b            +       a b
    Conditional,                    // a ? b : c                a b c
    Slice,                          // a::c                     a Missing c
    Keyword,                        // axis=a           axis    a
    List,                           // a, b                     a b
    Other,                          // x as *const f32          the expressions in it
  };

  Kind kind = Kind::Missing;
  std::string_view text;
  std::string_view symbol;
  std::vector<Expr> children;

  // Outside its brackets it has a template, an operator that tensors lack, or syntax that we do not know.
  bool is_foreign = true;

  // It is a name or is in parentheses, and has only members and subscripts after that.
  bool is_plain = false;

  const Expr& first() const { return children.front(); }
  const Expr& last() const { return children.back(); }

  bool is_step() const { return kind == Kind::Dot || kind == Kind::Arrow || kind == Kind::Subscript; }
  bool is_prefix(std::string_view which) const { return kind == Kind::Prefix && symbol == which; }
  bool is_comparison() const { return kind == Kind::Binary && symbol.find_first_of("<>=") != symbol.npos; }

  // Of a subscript: as opposed to a slice, or several indices.
  bool is_single_index() const {
    return children.size() == 2 && last().kind != Kind::Slice && symbol != "..." && symbol != "None";
  }
};

enum class Grammar : std::uint8_t {
  Operand,
  Shell,    // The same, but a bare word is a file's path.
  Integer,  // An index, a length or a term. It has none of our names, and `a < b > (c)` compares.
};

constexpr std::size_t kMaxExpressionLength = 4096;
Error expression_too_long();

constexpr int kMaxNesting = 64;
Error nested_too_deep();

// The tree points into the text. Any text has one, since the debugger or the file system may know what we do
// not. Throws only at those two limits, which bound the height of the tree.
Expr parse_expression(std::string_view text, Grammar grammar = Grammar::Operand);

}  // namespace tensorloupe
