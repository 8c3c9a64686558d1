#include "core/operand/formula_result.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/operand/formula_functions.h"
#include "core/operand/operand_parts.h"
#include "core/scan/engine/edge_items.h"

namespace tensorloupe {
namespace {

using Kind = Formula::Kind;
using compute::Binary;

constexpr auto kOperators = std::to_array<std::pair<std::string_view, Binary>>({{"+", Binary::Add},
                                                                                {"-", Binary::Subtract},
                                                                                {"*", Binary::Multiply},
                                                                                {"/", Binary::Divide},
                                                                                {"<", Binary::Less},
                                                                                {"<=", Binary::AtMost},
                                                                                {">", Binary::Greater},
                                                                                {">=", Binary::AtLeast},
                                                                                {"==", Binary::Equal},
                                                                                {"!=", Binary::Unequal}});

Scalar literal(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '\'');
  const auto none = [](std::string_view /*name*/) { return std::optional<Integer>(); };
  if (const std::optional<Integer> whole = evaluate_integer(digits, Dialect::C, none))
    return static_cast<std::uint64_t>(whole->value);
  if (digits.ends_with('f') || digits.ends_with('F')) digits.pop_back();
  if (const std::optional<double> real = parse_real(digits)) return *real;
  throw Error(ErrorKind::Usage, fmt::format("'{}' is no number", text), "write one like 2, 0.5 or 1e-3");
}

ResolvedTensor number(const Scalar& value) {
  return {"", "number", "cpu", compute::constant(value), {}, "", false};
}

void add_note(std::string& notes, const std::string& note) {
  if (notes.find(note) == std::string::npos) notes += (notes.empty() ? "" : "; ") + note;
}

// The view options of a command do not say which operand they are for.
Error with_advice_on_options(const Error& error, std::string_view leaf) {
  const bool needs_options = error.way_out().find("--shape") != std::string::npos ||
                             error.way_out().find("--dtype") != std::string::npos;
  const std::string advice =
      fmt::format("; in an expression, options go in view({}, shape=[...], dtype=...)", leaf);
  // To a caller, "not a tensor" would be about the whole.
  return {error.kind() == ErrorKind::NotATensor ? ErrorKind::Usage : error.kind(),
          error.cause().find(fmt::format("'{}'", leaf)) != std::string::npos
              ? error.cause()
              : fmt::format("{}: {}", leaf, error.cause()),
          error.way_out() + (needs_options ? advice : "")};
}

class Calculation {
 public:
  Calculation(const Operand& operand, const OpenContext& context, const LeafOpener& open_leaf)
      : format_(operand.options().format), context_(context), open_leaf_(open_leaf) {}

  ResolvedTensor result(const Step& step) {
    ResolvedTensor tensor = apply(step);
    if (step.is_number && tensor.view.rank() == 0) tensor = number(read_element(tensor.view, 0));
    return tensor;
  }

  const std::string& notes() const { return notes_; }

 private:
  ResolvedTensor open(std::string_view text, const Operand& operand) {
    try {
      ResolvedTensor tensor = open_leaf_(operand);
      if (!tensor.note.empty()) add_note(notes_, fmt::format("{}: {}", text, tensor.note));
      return tensor;
    } catch (const Error& error) {
      throw with_advice_on_options(error, text);
    }
  }

  ResolvedTensor leaf(std::string_view text) {
    return open(text, Operand(std::string(text), {.format = format_}).without_formula());
  }

  // All are tried, since --on-return learns at a function's entry which names it will need.
  std::vector<ResolvedTensor> operands_of(const Step& step) {
    std::vector<ResolvedTensor> operands;
    std::optional<Error> failure;
    for (const Step& operand : step.operands) {
      try {
        operands.push_back(result(operand));
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::Limit) throw;
        if (!failure) failure = error;
      }
    }
    if (failure) throw Error(*failure);
    return operands;
  }

  ResolvedTensor apply(const Step& step) {
    const Formula& formula = *step.formula;
    // In `(float)v[0]`, the cast comes last.
    if (step.kind == Kind::Leaf && step.is_number && !parse_expression(formula.text).is_plain)
      return leaf(fmt::format("({})", formula.text));
    if (step.kind == Kind::Leaf) return leaf(formula.text);
    if (step.kind == Kind::Number) return number(literal(formula.text));
    if (step.kind == Kind::Group) return result(step.operands.front());
    if (formula.name == "view") {
      const std::string_view text = formula.operands.front().text;
      return open(text, Operand(std::string(text), view_arguments(formula, format_)));
    }
    // Only looking tells whether a file, an entry or an attribute has that name.
    std::optional<ResolvedTensor> named;
    if (step.kind == Kind::Transposed && (file_part(formula.text) || python_part(formula.text)))
      attempt([&] { named = leaf(formula.text); });
    if (named) return *named;
    if (step.kind == Kind::Binary) refuse_misreadings(formula);

    const std::vector<ResolvedTensor> operands = operands_of(step);
    try {
      return described(operation(step, operands), operands);
    } catch (const Error& error) {
      throw error.within(fmt::format("in {}", formula.text));
    }
  }

  static void refuse_misreadings(const Formula& binary) {
    const Formula& left = binary.operands.front();
    const std::string_view right = binary.operands.back().text;
    if (binary.is_comparison() && left.is_comparison()) {
      throw Error(ErrorKind::Usage, fmt::format("'{}' chains comparisons", binary.text),
                  "multiply them, as in (0 < t) * (t < 1)");
    }
    if (binary.name == "*" && right.starts_with('*') && right.data()[-1] == '*')
      throw Error(ErrorKind::Usage, "there is no operator **", "write t * t, sqrt(t) or exp(n * log(t))");
  }

  TensorView operation(const Step& step, const std::vector<ResolvedTensor>& operands) {
    const Formula& formula = *step.formula;
    const TensorView& first = operands.front().view;
    const TensorView& last = operands.back().view;
    switch (step.kind) {
      case Kind::Negation:
        return compute::apply(compute::Unary::Negative, first);
      case Kind::Transposed:
        return compute::transpose(first, std::nullopt);
      case Kind::Subscript:
        return apply_indices(first, evaluate_indices(parse_subscript(formula.name), context_.evaluator));
      case Kind::Call:
        return call_formula_function(formula, first, last, context_);
      default:
        break;
    }
    if (formula.name == "@") return compute::matmul(first, last);
    if (formula.name == "*" && operands.front().annotations.is_matrix &&
        operands.back().annotations.is_matrix && first.rank() != 0 && last.rank() != 0) {
      throw Error(ErrorKind::Usage,
                  "* between matrices is their matrix product in the program, and the product of their "
                  "elements in NumPy",
                  fmt::format("write {0} @ {1}, or multiply({0}, {1})", formula.operands.front().text,
                              formula.operands.back().text));
    }
    if (step.is_number && formula.name == "/" && first.dtype().is_integer() && last.dtype().is_integer())
      return quotient(formula, first, last);
    return compute::apply(
        std::ranges::find(kOperators, formula.name, [](const auto& one) { return one.first; })->second, first,
        last);
  }

  TensorView quotient(const Formula& formula, const TensorView& dividend, const TensorView& divisor) {
    const Int128 left = to_integer(read_element(dividend, 0));
    const Int128 right = to_integer(read_element(divisor, 0));
    if (right == 0) throw Error(ErrorKind::Usage, "it divides by zero", "check the divisor");
    const Int128 whole = left / right;
    if (left % right != 0) add_note(notes_, fmt::format("{} is {}, as in C", formula.text, whole));
    return compute::constant(whole < 0 ? Scalar(static_cast<std::int64_t>(whole))
                                       : static_cast<std::uint64_t>(whole));
  }

  // Another view of an operand's memory is still that operand's.
  static ResolvedTensor described(const TensorView& view, const std::vector<ResolvedTensor>& operands) {
    if (operands.size() == 1 && view.memory() == operands.front().view.memory()) {
      ResolvedTensor same = operands.front();
      same.view = view;
      same.annotations.details_of_whole.reset();
      return same;
    }
    ResolvedTensor result{"", "expression", "cpu", view, {}, "", false};
    std::vector<TensorView>& sources = result.annotations.operands;
    for (const ResolvedTensor& operand : operands) {
      const std::vector<TensorView>& more = operand.annotations.operands;
      sources.insert(sources.end(), more.begin(), more.end());
      if (more.empty()) sources.push_back(operand.view);
      result.is_in_program = result.is_in_program || operand.is_in_program;
      result.annotations.is_matrix =
          result.annotations.is_matrix || (operand.annotations.is_matrix && operand.view.rank() != 0);
    }
    return result;
  }

  std::optional<std::string> format_;
  const OpenContext& context_;
  const LeafOpener& open_leaf_;
  std::string notes_;
};

}  // namespace

ResolvedTensor result_of(const Step& root, const Operand& operand, const OpenContext& context,
                         const LeafOpener& open_leaf) {
  Calculation calculation(operand, context, open_leaf);
  ResolvedTensor result = calculation.result(root);
  result.note = calculation.notes();
  return result;
}

}  // namespace tensorloupe
