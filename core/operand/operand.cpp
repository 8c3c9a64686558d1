#include "core/operand/operand.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/syntax/formula.h"

namespace tensorloupe {
namespace {

void check_expression(std::string_view text) {
  if (text.size() > kMaxExpressionLength) throw expression_too_long();
  refuse_side_effects(text);
}

std::string_view after_path(const Operand& operand) {
  const AccessPath& path = operand.path();
  return path.source == AccessPath::Source::File ? operand.tree().text.substr(path.head->text.size())
                                                 : std::string_view(operand.text());
}

Expr parse_operand(std::string_view text) {
  // A path may be long, and its brackets need not pair.
  if (file_part(trim(text))) return parse_expression(text);
  require_pairs(text);
  if (text.size() > kMaxExpressionLength) throw expression_too_long();
  return parse_expression(text);
}

Operand::Numbers parse_numbers(std::string_view option, const std::optional<std::string>& typed) {
  if (!typed) return std::nullopt;
  check_expression(*typed);
  require_pairs(*typed);
  return listed_numbers(option, parse_expression(*typed, Grammar::Integer));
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
  if (copy) add("copy", "");
  if (raw) add("raw", "");
  return text;
}

std::vector<Expr> listed_numbers(std::string_view option, const Expr& list) {
  const Expr& inner = list.kind == Expr::Kind::Group ? list.first() : list;
  const bool has_brackets = list.kind == Expr::Kind::Subscript && list.first().text.empty();
  if ((has_brackets || &inner != &list) && list.symbol.empty()) return {};
  const std::span items = has_brackets || inner.kind == Expr::Kind::List
                              ? std::span(inner.children).subspan(has_brackets ? 1 : 0)
                              : std::span(&inner, 1);
  const std::span numbers = complete_items(items, [&] { return fmt::format("--{} {}", option, list.text); });
  return {numbers.begin(), numbers.end()};
}

Operand::Operand(std::string text, OperandOptions options)
    : text_(std::make_shared<const std::string>(std::move(text))),
      options_(std::make_shared<const OperandOptions>(std::move(options))),
      tree_(std::make_shared<const Expr>(parse_operand(*text_))) {
  analyze();
}

Operand::Operand(const Expr& part, OperandOptions options)
    : text_(std::make_shared<const std::string>(part.text)),
      options_(std::make_shared<const OperandOptions>(std::move(options))),
      tree_(text_, &part) {
  analyze();
}

void Operand::analyze() {
  path_ = access_path(*tree_);
  if (path_.head->text.empty())
    throw Error(ErrorKind::Usage, fmt::format("'{}' names nothing", tree_->text), "give an expression");
  has_formula_ = text_->size() <= kMaxExpressionLength && has_operation(*tree_);
  check_expression(has_formula_ && path_.source != AccessPath::Source::File ? program_text(*tree_)
                                                                            : std::string(after_path(*this)));
  shape_ = parse_numbers("shape", options_->shape);
  strides_ = parse_numbers("strides", options_->strides);
  if (options_->dtype) literal_options_.dtype = &dtype_named(*options_->dtype);
  if (options_->order) literal_options_.order = parse_order(*options_->order);
  if (options_->format) format_ = &format_named(*options_->format);
}

Operand Operand::without_formula() const {
  check_expression(after_path(*this));
  Operand plain = *this;
  plain.has_formula_ = false;
  return plain;
}

}  // namespace tensorloupe
