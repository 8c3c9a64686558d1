#include "core/operand/operand.h"

#include <fmt/core.h>
#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr std::size_t kMaxExpressionLength = 4096;

void check_expression(std::string_view text) {
  if (text.size() > kMaxExpressionLength) {
    throw Error(ErrorKind::Limit,
                fmt::format("an expression is over the limit of {} characters", kMaxExpressionLength),
                "shorten it");
  }
  refuse_side_effects(text);
}

std::string_view after_path(const Operand& operand) {
  const Expression& tree = operand.tree();
  return std::string_view(operand.text())
      .substr(tree.source == Expression::Source::File ? tree.head.size() : 0);
}

Order parse_order(const std::string& text) {
  const std::string letter = lowercase(text);
  if (letter == "c" || letter == "f") return letter == "c" ? Order::C : Order::F;
  throw Error(ErrorKind::Usage, fmt::format("--order cannot be '{}'", text),
              "give C for row-major or F for column-major");
}

}  // namespace

std::string OperandOptions::text() const {
  std::string text;
  const auto add = [&](std::string_view option, const std::optional<std::string>& value) {
    if (value) text += fmt::format(" --{}{}{}", option, value->empty() ? "" : " ", *value);
  };
  add("shape", shape);
  add("dtype", dtype);
  add("strides", strides);
  add("order", order);
  if (grad) add("grad", "");
  add("as", as);
  add("format", format);
  return text;
}

Operand::Numbers parse_numbers(std::string_view option, const std::optional<std::string>& typed) {
  if (!typed) return std::nullopt;
  check_expression(*typed);
  std::string_view text = trim(*typed);
  if ((text.starts_with('[') || text.starts_with('(')) && skip_group(text, 0) == text.size()) {
    text = trim(text.substr(1, text.size() - 2));
    if (text.empty()) return std::vector<std::string>();
  }
  std::vector<std::string_view> items = split_outside_groups(text, ',');
  if (items.size() > 1 && items.back().empty()) items.pop_back();
  if (std::ranges::count(items, "") != 0) throw missing_item(fmt::format("--{} {}", option, trim(*typed)));
  return std::vector<std::string>(items.begin(), items.end());
}

Error missing_item(const std::string& where) {
  return {ErrorKind::Usage, "an item is missing in " + where, "put one between every two commas"};
}

Operand::Operand(std::string text, OperandOptions options)
    : text_(std::make_shared<const std::string>(std::move(text))),
      tree_(parse_expression(*text_)),
      options_(std::move(options)) {
  std::optional<Formula> formula =
      text_->size() <= kMaxExpressionLength ? parse_formula(*text_) : std::nullopt;
  if (formula && has_operation(*formula)) formula_ = std::make_shared<const Formula>(std::move(*formula));
  check_expression(formula_ && tree_.source != Expression::Source::File ? program_text(*formula_)
                                                                        : std::string(after_path(*this)));
  shape_ = parse_numbers("shape", options_.shape);
  strides_ = parse_numbers("strides", options_.strides);
  if (options_.dtype) literal_options_.dtype = &dtype_named(*options_.dtype);
  if (options_.order) literal_options_.order = parse_order(*options_.order);
  if (options_.format) format_ = &format_named(*options_.format);
}

Operand Operand::without_formula() const {
  check_expression(after_path(*this));
  Operand plain = *this;
  plain.formula_.reset();
  return plain;
}

}  // namespace tensorloupe
