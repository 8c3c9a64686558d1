#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/syntax/parser.h"

// The operators and functions in a tree that tensors have. Which of them are ours depends on the types of the
// leaves, and is not decided here.
namespace tensorloupe {

enum class Form : std::uint8_t {
  Leaf,  // Whatever is none of the others: a path with its subscripts, a cast, a call, a file.
  Number,
  Group,
  Negation,
  Binary,
  Call,
  Transposed,
  Subscript,  // Of anything but a leaf.
};

Form form_of(const Expr& node);

// How many tensors our function of that name takes. 0 if there is none.
std::size_t tensor_parameters(std::string_view function);

// The children that may be tensors.
std::span<const Expr> operands_of(const Expr& node);

// What follows a call's tensors: `-1`, or `shape=[M, K]`.
std::span<const Expr> arguments_of(const Expr& call);

// Calls `visit` for the formula, and for its operands down to the leaves.
void each_part(const Expr& formula, const std::function<void(const Expr&, Form)>& visit);

// Whether only we can read the leaf: it is a file, a Python object, @name or a slice.
bool is_own_leaf(const Expr& leaf);

// False if it is one leaf or one number, and nothing in it needs us to take off parentheses.
bool has_operation(const Expr& formula);

// For a text that the debugger has rejected: what formulas have, if it seems to want one. Else empty.
std::string advice_on_formulas(std::string_view text);

// The text with blanks for the paths and the keywords, in which `=` and `--` change nothing.
std::string program_text(const Expr& formula);

}  // namespace tensorloupe
