#include "core/syntax/formula.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/syntax/access_path.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

constexpr auto kOfOneTensor =
    std::to_array<std::string_view>({"abs", "sqrt", "exp", "log", "softmax", "transpose", "reshape", "astype",
                                     "sum", "mean", "min", "max", "norm", "argmax", "view"});
constexpr auto kOfTwoTensors =
    std::to_array<std::string_view>({"multiply", "matmul", "mxfp8", "mxfp4", "nvfp4"});

}  // namespace

Form form_of(const Expr& node) {
  using Kind = Expr::Kind;
  if (node.is_foreign) return Form::Leaf;
  switch (node.kind) {
    case Kind::Number:
      return Form::Number;
    case Kind::Binary:
      return Form::Binary;
    case Kind::Prefix:
      return node.symbol == "-" ? Form::Negation : Form::Leaf;
    case Kind::Dot:
      return node.symbol == "T" ? Form::Transposed : Form::Leaf;
    case Kind::Subscript:
      return form_of(node.first()) > Form::Number ? Form::Subscript : Form::Leaf;
    case Kind::Call:
      return tensor_parameters(node.symbol) != 0 &&
                     std::ranges::count(node.children, Kind::Missing, &Expr::kind) == 0
                 ? Form::Call
                 : Form::Leaf;
    case Kind::Group:  // A name in parentheses is a leaf with a meaning of its own.
      return form_of(node.first()) != Form::Leaf || node.symbol.ends_with(']') || is_own_leaf(node.first())
                 ? Form::Group
                 : Form::Leaf;
    default:
      return Form::Leaf;
  }
}

std::size_t tensor_parameters(std::string_view function) {
  return std::ranges::count(kOfOneTensor, function) + (2 * std::ranges::count(kOfTwoTensors, function));
}

std::span<const Expr> operands_of(const Expr& node) {
  const std::span all(node.children);
  const Form form = form_of(node);
  if (form == Form::Call) return all.subspan(1, std::min(tensor_parameters(node.symbol), all.size() - 1));
  return all.first(form <= Form::Number ? 0 : form == Form::Binary ? 2 : 1);
}

std::span<const Expr> arguments_of(const Expr& call) {
  return form_of(call) == Form::Call ? std::span(call.children).subspan(1 + operands_of(call).size())
                                     : std::span<const Expr>();
}

void each_part(const Expr& formula, const std::function<void(const Expr&, Form)>& visit) {
  visit(formula, form_of(formula));
  for (const Expr& operand : operands_of(formula)) each_part(operand, visit);
}

bool is_own_leaf(const Expr& leaf) {
  const AccessPath path = access_path(leaf);
  using enum AccessPath::Source;
  return (path.source != Program && path.source != Address) ||
         path.leading_indices() != path.subscripts.size();
}

bool has_operation(const Expr& formula) {
  const Form form = form_of(formula);
  if (form == Form::Group && form_of(formula.first()) == Form::Leaf) return is_own_leaf(formula.first());
  if (form == Form::Group || form == Form::Subscript) return has_operation(formula.first());
  return form > Form::Number;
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

std::string program_text(const Expr& formula) {
  std::string text(formula.text);
  const auto blank = [&](std::string_view part) {
    text.replace(part.data() - formula.text.data(), part.size(), part.size(), ' ');
  };
  each_part(formula, [&](const Expr& part, Form form) {
    if (form == Form::Leaf && file_part(part.text)) blank(access_path(part).head->text);
    for (const Expr& argument : arguments_of(part)) {
      if (argument.kind == Expr::Kind::Keyword) blank(argument.text.substr(0, argument.text.find('=') + 1));
    }
  });
  return text;
}

}  // namespace tensorloupe
