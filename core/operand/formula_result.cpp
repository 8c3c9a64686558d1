#include <fmt/core.h>

#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/operand/formula_functions.h"
#include "core/operand/formula_plan.h"
#include "core/operand/operand_parts.h"
#include "core/scan/engine/edge_items.h"

namespace tensorloupe {
namespace {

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
  const auto none = [](const Expr& /*name*/) { return std::optional<Integer>(); };
  if (const std::optional<Integer> whole = evaluate_integer(parse_expression(digits), Dialect::C, none))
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
  const auto mentions = [&](std::string_view option) {
    return error.way_out().find(option) != std::string::npos;
  };
  const std::string options = !mentions("--dtype")  ? "shape=[...]"
                              : mentions("--shape") ? "shape=[...], dtype=..."
                                                    : "dtype=...";
  const std::string advice =
      mentions("--shape") || mentions("--dtype")
          ? fmt::format("; in an expression, options go in view({}, {})", leaf, options)
          : "";
  // To a caller, "not a tensor" would be about the whole.
  return {error.kind() == ErrorKind::NotATensor ? ErrorKind::Usage : error.kind(),
          error.cause().find(fmt::format("'{}'", leaf)) != std::string::npos
              ? error.cause()
              : fmt::format("{}: {}", leaf, error.cause()),
          error.way_out() + advice};
}

class Calculation {
 public:
  Calculation(const Operand& operand, const OpenContext& context, const LeafOpener& open_leaf)
      : of_files_{.format = operand.options().format, .raw = operand.options().raw},
        context_(context),
        open_leaf_(open_leaf) {}

  ResolvedTensor result(const Step& step) {
    ResolvedTensor tensor = apply(step);
    if (is_number(step.sort) && tensor.view.rank() == 0) tensor = number(read_element(tensor.view, 0));
    return tensor;
  }

  const std::string& notes() const { return notes_; }

 private:
  ResolvedTensor open(const Operand& operand) {
    const std::string& text = operand.text();
    try {
      ResolvedTensor tensor = open_leaf_(operand);
      if (!tensor.note.empty()) add_note(notes_, fmt::format("{}: {}", text, tensor.note));
      return tensor;
    } catch (const Error& error) {
      throw with_advice_on_options(error, text);
    }
  }

  // All are tried, since --on-return learns at a function's entry which names it will need.
  std::vector<ResolvedTensor> results_of(const Step& step) {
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
    const Expr& formula = *step.formula;
    // In `(float)v[0]`, the cast comes last.
    if (step.kind == Form::Leaf && is_number(step.sort) && !access_path(formula).object->is_plain)
      return open(Operand(fmt::format("({})", formula.text), of_files_).without_formula());
    if (step.kind == Form::Leaf) return open(Operand(formula, of_files_).without_formula());
    if (step.kind == Form::Number) return number(literal(formula.text));
    if (step.kind == Form::Group) return result(step.operands.front());
    if (step.kind == Form::Call && formula.symbol == "view")
      return open(Operand(formula.children[1], view_arguments(formula, of_files_)));
    if (step.kind == Form::Binary) refuse_misreadings(formula);

    const std::vector<ResolvedTensor> operands = results_of(step);
    try {
      return described(operation(step, operands), operands);
    } catch (const Error& error) {
      throw error.within(fmt::format("in {}", formula.text));
    }
  }

  static void refuse_misreadings(const Expr& binary) {
    const std::string_view right = binary.last().text;
    if (binary.is_comparison() && (binary.first().is_comparison() || binary.last().is_comparison())) {
      throw Error(ErrorKind::Usage, fmt::format("'{}' chains comparisons", binary.text),
                  "multiply them, as in (0 < t) * (t < 1)");
    }
    if (binary.symbol == "*" && right.starts_with('*') && right.data()[-1] == '*')
      throw Error(ErrorKind::Usage, "there is no operator **", "write t * t, sqrt(t) or exp(n * log(t))");
  }

  TensorView operation(const Step& step, const std::vector<ResolvedTensor>& operands) {
    const Expr& formula = *step.formula;
    const TensorView& first = operands.front().view;
    const TensorView& last = operands.back().view;
    switch (step.kind) {
      case Form::Negation:
        return compute::apply(compute::Unary::Negative, first);
      case Form::Transposed:
        return compute::transpose(first, std::nullopt);
      case Form::Subscript:
        return apply_indices(first, evaluate_indices(formula, context_.evaluator));
      case Form::Call:
        return call_formula_function(formula, first, last, context_);
      default:
        break;
    }
    if (formula.symbol == "@") return compute::matmul(first, last);
    if (formula.symbol == "*" && operands.front().annotations.is_matrix &&
        operands.back().annotations.is_matrix && first.rank() != 0 && last.rank() != 0) {
      throw Error(
          ErrorKind::Usage,
          "* between matrices is their matrix product in the program, and the product of their "
          "elements in NumPy",
          fmt::format("write {0} @ {1}, or multiply({0}, {1})", formula.first().text, formula.last().text));
    }
    if (is_number(step.sort) && formula.symbol == "/" && first.dtype().is_integer() &&
        last.dtype().is_integer())
      return quotient(formula, first, last);
    return compute::apply(
        std::ranges::find(kOperators, formula.symbol, [](const auto& one) { return one.first; })->second,
        first, last);
  }

  TensorView quotient(const Expr& formula, const TensorView& dividend, const TensorView& divisor) {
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

  OperandOptions of_files_;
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
