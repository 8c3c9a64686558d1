#include "core/operand/formula_functions.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/operand/operand_parts.h"
#include "core/syntax/formula.h"

namespace tensorloupe {
namespace {

using compute::Reduction;
using compute::Unary;

template <class T>
using Named = std::pair<std::string_view, T>;

constexpr auto kUnaries = std::to_array<Named<Unary>>(
    {{"abs", Unary::Abs}, {"sqrt", Unary::Sqrt}, {"exp", Unary::Exp}, {"log", Unary::Log}});
constexpr auto kReductions = std::to_array<Named<Reduction>>({{"sum", Reduction::Sum},
                                                              {"mean", Reduction::Mean},
                                                              {"min", Reduction::Min},
                                                              {"max", Reduction::Max},
                                                              {"norm", Reduction::Norm},
                                                              {"argmax", Reduction::Argmax}});
constexpr auto kViewOptions =
    std::to_array<Named<std::optional<std::string> OperandOptions::*>>({{"shape", &OperandOptions::shape},
                                                                        {"dtype", &OperandOptions::dtype},
                                                                        {"strides", &OperandOptions::strides},
                                                                        {"order", &OperandOptions::order},
                                                                        {"as", &OperandOptions::as},
                                                                        {"format", &OperandOptions::format}});

template <class T, std::size_t kCount>
std::optional<T> find_named(const std::array<Named<T>, kCount>& table, std::string_view name) {
  const auto* const found = std::ranges::find(table, name, &Named<T>::first);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

Error misuse(const Expr& call, std::string_view parameters) {
  return {ErrorKind::Usage, fmt::format("{} does not take these arguments", call.symbol),
          fmt::format("write {}({})", call.symbol, parameters)};
}

std::string word_in(std::string_view value) { return unquoted(without_single_quotes(value)); }

// Its keyword, which may be empty, and its value.
std::pair<std::string_view, const Expr&> split_keyword(const Expr& argument) {
  if (argument.kind == Expr::Kind::Keyword) return {argument.symbol, argument.first()};
  return {"", argument};
}

// The one argument after the tensor, or null. PyTorch's name for an axis serves too.
const Expr* only_argument(const Expr& call, std::string_view name) {
  const std::span arguments = arguments_of(call);
  if (arguments.empty()) return nullptr;
  const auto [keyword, value] = split_keyword(arguments.front());
  if (arguments.size() == 1 && (keyword.empty() || keyword == name || (keyword == "dim" && name == "axis")))
    return &value;
  throw misuse(call, fmt::format("t, {}", name));
}

std::optional<std::int64_t> axis_in(const Expr& call, Evaluator& evaluator) {
  const Expr* const axis = only_argument(call, "axis");
  return axis != nullptr ? std::optional(evaluator.integer(*axis)) : std::nullopt;
}

// `2, 3`, or one list of them.
std::optional<Shape> numbers_in(const Expr& call, std::string_view name, Evaluator& evaluator) {
  const std::span arguments = arguments_of(call);
  for (const Expr& argument : arguments) {
    if (argument.kind == Expr::Kind::Keyword && (argument.symbol != name || arguments.size() != 1))
      throw misuse(call, fmt::format("t, {}...", name));
  }
  if (arguments.empty()) return std::nullopt;
  return evaluate_numbers(arguments.size() == 1
                              ? listed_numbers(name, split_keyword(arguments.front()).second)
                              : std::vector(arguments.begin(), arguments.end()),
                          evaluator);
}

}  // namespace

OperandOptions view_arguments(const Expr& call, const OperandOptions& of_files) {
  OperandOptions options{.raw = of_files.raw};
  for (const Expr& argument : arguments_of(call)) {
    const std::string_view keyword = split_keyword(argument).first;
    const std::string_view value = split_keyword(argument).second.text;
    const auto option = find_named(kViewOptions, keyword);
    if (option && !(options.**option) && !value.empty()) {
      options.** option = word_in(value);
    } else if ((keyword == "grad" || keyword == "copy" || keyword == "raw") &&
               (lowercase(value) == "true" || lowercase(value) == "false")) {
      (keyword == "grad"  ? options.grad
       : keyword == "raw" ? options.raw
                          : options.copy) = lowercase(value) == "true";
    } else {
      throw misuse(call,
                   "t, shape=[M, K], dtype=bf16, strides=[lda, 1], order=F, grad=true, as=TYPE, format=NAME, "
                   "copy=true, raw=true; each at most once");
    }
  }
  if (!options.format) options.format = of_files.format;
  return options;
}

std::string as_view_call(const Operand& operand) {
  std::string text(trim(operand.text()));
  const std::string_view head = operand.path().head->text;
  if (const auto path = file_part(head); path && !path->starts_with('"') && !operand.has_formula())
    text = "file:" + quoted_value(*path) + text.substr(head.size());
  if (operand.options().raw) text += ", raw=true";
  for (const auto& [keyword, option] : kViewOptions) {
    if (const auto& value = operand.options().*option)
      text += fmt::format(", {}={}", keyword, quoted_value(*value));
  }
  return fmt::format("view({}{}{})", text, operand.options().grad ? ", grad=true" : "",
                     operand.options().copy ? ", copy=true" : "");
}

TensorView call_formula_function(const Expr& call, const TensorView& first, const TensorView& last,
                                 const OpenContext& context) {
  Evaluator& evaluator = context.evaluator;
  if (const auto reduction = find_named(kReductions, call.symbol)) {
    if (const auto axis = axis_in(call, evaluator)) return compute::reduce(*reduction, first, *axis);
    Job job = context.job();
    return compute::reduce_all(*reduction, first, job);
  }
  if (call.symbol == "transpose") return compute::transpose(first, numbers_in(call, "axes", evaluator));
  if (call.symbol == "reshape") {
    if (const auto shape = numbers_in(call, "shape", evaluator)) return compute::reshape(first, *shape);
    throw misuse(call, "t, lengths...");
  }
  if (call.symbol == "softmax") {
    if (const auto axis = axis_in(call, evaluator); axis || first.rank() == 1)
      return compute::softmax(first, axis.value_or(0));
    throw misuse(call, "t, axis");
  }
  if (call.symbol == "astype") {
    if (const Expr* const name = only_argument(call, "dtype"))
      return compute::astype(first, dtype_named(word_in(name->text)));
    throw misuse(call, "t, dtype");
  }
  const auto unary = find_named(kUnaries, call.symbol);
  if (!arguments_of(call).empty() || operands_of(call).size() != (unary ? 1 : 2))
    throw misuse(call, unary ? "t" : "a, b");
  if (unary) return compute::apply(*unary, first);
  if (const auto scaled = block_scaled(call.symbol, first, last)) return *scaled;
  return call.symbol == "matmul" ? compute::matmul(first, last)
                                 : compute::apply(compute::Binary::Multiply, first, last);
}

}  // namespace tensorloupe
