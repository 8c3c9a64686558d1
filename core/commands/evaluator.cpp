#include "core/commands/evaluator.h"

#include <fmt/core.h>

#include "core/host/program_memory.h"
#include "core/host/text.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

// On the declaration's own line we can be sure only at its first instruction.
bool is_unreached(const Declaration& place) {
  return place.line > place.current_line ||
         (place.line == place.current_line && place.previous_line > 0 && place.previous_line < place.line);
}

// The last of `operators` that has an operand on its left, outside brackets.
std::optional<std::size_t> find_binary(std::string_view text, std::string_view operators) {
  std::optional<std::size_t> found;
  bool after_operand = false;
  for (std::size_t at = 0; at < text.size(); at = skip_group(text, at)) {
    const char c = text[at];
    if (c == ' ') continue;
    if (after_operand && operators.find(c) != std::string_view::npos && !text.substr(at).starts_with("->"))
      found = at;
    after_operand = is_word_character(c) || c == '[';
  }
  return found;
}

// Only names, members, subscripts, literals, + - and *. What else there is has rules that we leave alone.
bool is_simple_arithmetic(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); at = skip_group(text, at)) {
    const bool is_arrow = text[at] == '>' && at > 0 && text[at - 1] == '-';
    if (!is_arrow && !is_word_character(text[at]) &&
        std::string_view(" +-*.[").find(text[at]) == std::string_view::npos)
      return false;
  }
  return true;
}

}  // namespace

bool is_single_index(std::string_view subscript) {
  return subscript != "..." && subscript != "None" && split_outside_groups(subscript, ',').size() == 1 &&
         split_outside_groups(subscript, ':').size() == 1;
}

const std::shared_ptr<Memory>& Evaluator::memory() {
  if (!memory_) memory_ = program_memory(debugger_.program(), settings_.direct_read);
  return memory_;
}

Value Evaluator::value_of(const Variable& variable) {
  if (variable.declaration && is_unreached(*variable.declaration)) {
    throw Error(ErrorKind::Uninitialized,
                fmt::format("not constructed yet: the frame has not run its declaration on line {}",
                            variable.declaration->line),
                "step past that line, or put the name in parentheses to read it anyway");
  }
  if (variable.address) return {variable.type, scope(), *variable.address};
  return {variable.type, scope(), variable.bytes};
}

Value Evaluator::ask_debugger(std::string_view text) {
  memory();
  const bool parenthesized = text.starts_with('(') && skip_group(text, 0) == text.size();
  const std::string_view inside = parenthesized ? trim(text.substr(1, text.size() - 2)) : text;
  try {
    Variable variable = debugger_.evaluate(std::string(is_identifier(inside) ? inside : text));
    if (parenthesized) variable.declaration.reset();
    return value_of(variable);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Evaluation) throw;
    std::string_view reason = trim(error.what());
    reason = reason.substr(0, reason.find('\n'));
    if (reason.ends_with('.')) reason.remove_suffix(1);
    const bool has_way_out = reason.find("; ") != std::string_view::npos;
    throw Error(ErrorKind::Evaluation, fmt::format("cannot evaluate '{}': {}", text, reason),
                has_way_out ? "" : "check the spelling and the selected frame");
  }
}

Value Evaluator::follow_path(const Expression& expression) {
  Value value = ask_debugger(expression.head);
  for (const Postfix& step : expression.path) value = follow(value, step);
  return value;
}

Value Evaluator::follow(const Value& value, const Postfix& step) {
  if (step.kind == Postfix::Kind::Subscript) return element(value, step);
  const std::optional<Value> object = step.kind == Postfix::Kind::Arrow ? dereference(value) : value;
  const std::optional<Value> member = object ? object->find_member(step.operand) : std::nullopt;
  return member ? member->without_reference() : ask_debugger(step.so_far);
}

Value Evaluator::element(const Value& value, const Postfix& subscript) {
  if (!is_single_index(subscript.operand)) {
    throw Error(ErrorKind::Usage,
                fmt::format("cannot slice in '{}': {} is no tensor, or a member follows", subscript.so_far,
                            value.info().declared_name),
                "give one index there");
  }
  const std::optional<Row> row = row_of(value);
  if (!row) return ask_debugger(subscript.so_far);
  return element(*row, subscript);
}

Value Evaluator::element(const Row& row, const Postfix& subscript) {
  std::int64_t index = integer(subscript.operand);
  if (row.length)
    index = checked_index(index, *row.length, fmt::format("a sequence of length {}", *row.length));
  return row.first.part(row.first.type(),
                        checked_multiply(index, size_of(row.first.type(), memory()->machine())));
}

// LLDB's evaluator takes milliseconds and maps memory into the program, even for `n - 1`.
std::optional<std::int64_t> Evaluator::arithmetic(std::string_view text) {
  if (!is_simple_arithmetic(text)) return std::nullopt;
  std::optional<std::size_t> at = find_binary(text, "+-");
  if (!at) at = find_binary(text, "*");
  if (!at)
    return text.starts_with('-') ? std::optional(checked_multiply(integer(text.substr(1)), -1))
                                 : std::nullopt;
  try {
    const std::int64_t left = integer(text.substr(0, *at));
    const std::int64_t right = integer(text.substr(*at + 1));
    if (text[*at] == '*') return checked_multiply(left, right);
    return checked_add(left, text[*at] == '+' ? right : checked_multiply(right, -1));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Usage) throw;
    return std::nullopt;  // Perhaps a difference of pointers.
  }
}

std::int64_t Evaluator::integer(std::string_view text) {
  constexpr int kMaxDepth = 64;
  if (depth_ == kMaxDepth) {
    throw Error(ErrorKind::Limit, fmt::format("operators are nested more than {} deep", kMaxDepth),
                "put the expression in parentheses");
  }
  ++depth_;
  const auto leave = [](int* depth) { --*depth; };
  const std::unique_ptr<int, decltype(leave)> level(&depth_, leave);

  text = trim(text);
  if (const auto literal = parse_integer(text)) return *literal;
  if (!text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos) {
    throw Error(ErrorKind::Limit, fmt::format("{} overflows 64 bits", text), "give a smaller number");
  }
  if (const auto result = arithmetic(text)) return *result;

  const Expression expression = parse_expression(text);
  const bool is_path = expression.is_plain && expression.prefix == 0;
  Value value = is_path ? follow_path(expression) : ask_debugger(text);
  for (const Postfix& subscript : expression.subscripts) {
    if (is_path) value = element(value, subscript);
  }
  const TypeKind kind = value.info().kind;
  if (kind != TypeKind::Signed && kind != TypeKind::Unsigned && kind != TypeKind::Bool) {
    throw Error(ErrorKind::Usage, fmt::format("'{}' is a {}", text, value.info().declared_name),
                "an index, a length or a stride must be an integer");
  }
  const std::int64_t number = value.integer();
  if (number < 0 && kind == TypeKind::Unsigned) {
    throw Error(
        ErrorKind::Limit,
        fmt::format("'{}' is {}, which overflows 64 signed bits", text, static_cast<std::uint64_t>(number)),
        "check it for an unsigned wrap-around");
  }
  return number;
}

}  // namespace tensorloupe
