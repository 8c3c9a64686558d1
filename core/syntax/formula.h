#pragma once

#include "core/syntax/syntax.h"

// The operators and functions in an operand, with NumPy's precedence. Which of them are ours depends on the
// types of the leaves, and is not decided here. The views point into the text.
namespace tensorloupe {

struct Formula {
  enum class Kind : std::uint8_t {
    Leaf,    // What parse_expression reads: a path with its subscripts, a cast, a call, a file.
    Number,  // A literal.
    Group,   // In parentheses.
    Negation,
    Binary,
    Call,
    Transposed,
    Subscript,  // Of anything but a leaf.
  };

  // What follows a call's tensors: `-1`, or `shape=[M, K]`.
  struct Argument {
    std::string_view keyword;
    std::string_view value;
  };

  Kind kind = Kind::Leaf;
  std::string_view text;
  std::string_view name;  // The operator or the function. Of a subscript, its brackets and all between.
  std::vector<Formula> operands;
  std::vector<Argument> arguments;

  bool is_comparison() const {
    return kind == Kind::Binary && name.find_first_of("<>=") != std::string_view::npos;
  }

  // Calls `visit` for this and for all below it.
  template <class Visit>
  void each(const Visit& visit) const {
    visit(*this);
    for (const Formula& operand : operands) operand.each(visit);
  }
};

// What a bare word stands for. In a shell it is a path, which only a space, a comma or a parenthesis ends.
enum class BareWords : std::uint8_t { Program, Files };

// Absent if the text has an operator that we lack, or is no expression.
std::optional<Formula> parse_formula(std::string_view text, BareWords words = BareWords::Program);

// Whether only we can read the leaf: it is a file, a Python object, @name or a slice.
bool is_own_leaf(std::string_view text);

// False if it is one leaf or one number, and nothing in it needs us to take off parentheses.
bool has_operation(const Formula& formula);

// For a text that the debugger has rejected: what formulas have, if it seems to want one. Else empty.
std::string advice_on_formulas(std::string_view text);

// The text with blanks for the paths and the keywords, in which `=` and `--` change nothing.
std::string program_text(const Formula& formula);

}  // namespace tensorloupe
