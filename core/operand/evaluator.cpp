#include "core/operand/evaluator.h"

#include <fmt/core.h>

#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/own_types/named_tensors.h"
#include "core/base/text.h"
#include "core/operand/c_meaning.h"
#include "core/operand/members.h"
#include "core/operand/operand_parts.h"
#include "core/operand/python_operand.h"
#include "core/scan/engine/edge_items.h"
#include "core/target/program_memory.h"
#include "core/target/variables.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

std::optional<Integer> integer_in(const Value& value) {
  const TypeKind kind = value.info().kind;
  if (kind != TypeKind::Signed && kind != TypeKind::Unsigned && kind != TypeKind::Bool) return std::nullopt;
  const std::int64_t size = value.info().byte_size.value_or(8);
  const bool is_unsigned = kind == TypeKind::Unsigned && size >= 4;
  const std::int64_t number = value.integer();
  return Integer{is_unsigned ? Int128{static_cast<std::uint64_t>(number)} : number, size > 4 ? 64 : 32,
                 is_unsigned};
}

bool is_map(const Value& value) {
  const std::optional<KeyedParts> parts = parts_of(value);
  return parts && parts->has_keys && parts->model == nullptr;
}

// `[]` sees through a wrapper, unless that points to several objects or to numbers. A bare pointer it sees
// through only to look up a string.
bool is_seen_through(const Value& value, const Postfix& subscript) {
  if (value.info().kind == TypeKind::Pointer)
    return subscript.operand.starts_with('"') && parts_of(seen_through(value));
  if (!is_wrapper(value.type())) return false;
  const std::vector<std::string> arguments = template_arguments(value.info().name);
  if (!arguments.empty() && arguments.front().ends_with(']')) return false;
  const Value held = seen_through(value);
  return parts_of(held) || (!row_of(value) && row_of(dereference(value).value_or(held)));
}

}  // namespace

const std::shared_ptr<Memory>& Evaluator::memory() {
  if (!memory_) memory_ = program_memory(debugger_.program(), direct_read_);
  return memory_;
}

Value Evaluator::value_of(const Variable& variable) { return tensorloupe::value_of(variable, scope()); }

// To a debugger, `dims[-1]` is what lies before the first element. So each index reaches it as the number
// that it means here.
std::string Evaluator::with_plain_indices(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end =
        std::string_view("[(\"'").find(text[at]) != std::string_view::npos ? skip_group(text, at) : at + 1;
    const std::string_view piece = text.substr(at, end - at);
    const std::string_view inside = piece.starts_with('[') ? trim(piece.substr(1, piece.size() - 2)) : "";
    at = end;
    if (piece.starts_with('(')) {
      plain += "(" + with_plain_indices(piece.substr(1, piece.size() - 2)) + ")";
      continue;
    }
    const std::optional<Integer> index =
        inside.empty() ? std::nullopt
                       : evaluate_integer(inside, dialect_, [&](auto name) { return operand(name); });
    if (!index || index->value != static_cast<std::int64_t>(index->value)) {
      plain += inside.empty() ? std::string(piece) : "[" + with_plain_indices(inside) + "]";
      continue;
    }
    auto number = static_cast<std::int64_t>(index->value);
    if (number < 0) {
      const std::string path(trim(plain).substr(start_of_last_path(trim(plain))));
      const Expression owner = parse_expression(path);
      Value value = follow_path(owner);
      for (const Postfix& subscript : owner.subscripts) value = element(value, subscript);
      const std::optional<Row> row = row_in_c(value);
      if (row && row->length) {
        number = checked_index(number, *row->length, fmt::format("a sequence of length {}", *row->length));
      } else if (!row && !is_map(value)) {
        throw Error(ErrorKind::Usage,
                    fmt::format("the debugger would not count {}{} from the end", path, piece),
                    "give an index from the start");
      }
    }
    plain += fmt::format("[{}]", number);
  }
  return plain;
}

Value Evaluator::ask_debugger(std::string_view text) {
  memory();
  const bool parenthesized = text.starts_with('(') && skip_group(text, 0) == text.size();
  const std::string_view inside = parenthesized ? trim(text.substr(1, text.size() - 2)) : text;
  try {
    const bool is_name = is_identifier(inside);
    const std::string plain = is_name ? std::string(inside) : with_plain_indices(text);
    if (const auto ours = parenthesized && !is_name ? located_in_parentheses(plain, *this) : std::nullopt)
      return *ours;
    Variable variable = debugger_.evaluate(is_name ? plain : with_elements_located(plain, *this));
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

Evaluator::End Evaluator::follow_to_end(const Expression& expression) {
  if (expression.path.empty()) return {ask_debugger(expression.head)};
  Value owner = ask_debugger(expression.head);
  for (std::size_t i = 0; i + 1 < expression.path.size(); ++i) owner = follow(owner, expression.path[i]);
  const Postfix& last = expression.path.back();
  if (last.kind == Postfix::Kind::Subscript) return {follow(owner, last)};
  Value object =
      last.kind == Postfix::Kind::Dot && owner.find_member(last.operand) ? owner : seen_through(owner);
  if (!named_tensor(object, last.operand) && !object.find_member(last.operand))
    object = at_dynamic_type(object).value_or(object);
  const std::optional<Value> described = named_tensor(object, last.operand);
  if (!described) return {follow(owner, last)};
  return {object.find_member(last.operand), described};
}

Value Evaluator::End::value() const {
  if (described) return *described;
  if (member) return *member;
  throw std::logic_error("a path has no end");
}

Value Evaluator::follow(const Value& value, const Postfix& step) {
  if (step.kind == Postfix::Kind::Subscript) return element(value, step);
  const std::optional<Value> object = step.kind == Postfix::Kind::Arrow ? dereference(value) : value;
  const std::optional<Value> part = object ? part_named(*object, step.operand) : std::nullopt;
  if (part) return *part;
  const std::optional<KeyedParts> parts = object ? parts_of(seen_through(*object)) : std::nullopt;
  try {
    return ask_debugger(step.so_far);
  } catch (const Error& error) {
    if (!parts || parts->model == nullptr || error.kind() != ErrorKind::Evaluation) throw;
    throw Error(ErrorKind::Evaluation,
                fmt::format("the {} has no part '{}'", parts->model->name, step.operand),
                "tensor-list shows its tensors");
  }
}

Value Evaluator::element(const Value& value, const Postfix& subscript) {
  if (!subscript.is_single_index()) {
    throw Error(ErrorKind::Usage,
                fmt::format("cannot slice in '{}': {} is no tensor, or a member follows", subscript.so_far,
                            value.info().declared_name),
                "give one index there");
  }
  if (is_seen_through(value, subscript)) return element(dereference(value).value_or(value), subscript);
  if (const std::optional<Row> row = row_in_c(value)) return element(*row, subscript);
  const std::optional<KeyedParts> parts = parts_of(value);
  return parts ? part_at(*parts, subscript).without_reference() : ask_debugger(subscript.so_far);
}

Value Evaluator::part_at(const KeyedParts& parts, const Postfix& subscript) {
  MapKey wanted;
  if (subscript.operand.starts_with('"') && parts.has_keys) {
    wanted = key_in(subscript.operand);
  } else if (parts.has_keys) {
    wanted = integer(subscript.operand);
  } else if (!attempt([&] { wanted = integer(subscript.operand); })) {
    return ask_debugger(subscript.so_far);  // A key of some other type.
  }
  if (const std::optional<Value> found = parts.find(wanted)) return *found;
  const auto* const index = std::get_if<std::int64_t>(&wanted);
  if (index != nullptr && (!parts.has_keys || parts.model != nullptr)) {
    std::int64_t length = 0;
    bool is_sequence = true;
    parts.for_each([&](const MapKey& key, const Value& /*part*/) {
      const auto* const position = std::get_if<std::int64_t>(&key);
      if (position != nullptr) length = *position + 1;
      return is_sequence = position != nullptr;
    });
    if (is_sequence) wanted = checked_index(*index, length, fmt::format("a sequence of length {}", length));
    if (const std::optional<Value> found = parts.find(wanted)) return *found;
  }
  throw Error(ErrorKind::Usage,
              fmt::format("the {} has no key {}", parts.model != nullptr ? parts.model->name : "map",
                          key_text(wanted)),
              "tensor-list shows its tensors");
}

Value Evaluator::element(const Row& row, const Postfix& subscript) {
  std::int64_t index = integer(subscript.operand);
  if (row.length)
    index = checked_index(index, *row.length, fmt::format("a sequence of length {}", *row.length));
  const std::int64_t size = index == 0 ? 0 : size_of(row.first.type(), memory()->machine());
  return row.first.part(row.first.type(), checked_multiply(index, size));
}

std::optional<Integer> Evaluator::operand(std::string_view text) {
  if (const auto number = dialect_ == Dialect::Python ? python_integer(text, *this) : std::nullopt)
    return Integer{*number, 64};
  const Expression expression = parse_expression(text);
  if (!expression.is_plain || expression.prefix != 0) return integer_in(ask_debugger(text));
  Value value = follow_path(expression);
  for (const Postfix& subscript : expression.subscripts) {
    // An element of a library's vector of indices.
    const bool is_last = &subscript == &expression.subscripts.back();
    const std::optional<Reading> reading = is_last && !row_of(value) ? recognize(value) : std::nullopt;
    if (const auto* tensor = reading ? std::get_if<Tensor>(&*reading) : nullptr) {
      const TensorView one = apply_indices(tensor->view, evaluate_indices(subscript, *this)).opened();
      if (one.rank() != 0 || !one.dtype().is_integer()) return std::nullopt;
      const Scalar number = read_element(one, 0);
      const int bits = one.dtype().byte_size > 4 ? 64 : 32;
      if (const auto* whole = std::get_if<std::uint64_t>(&number))
        return Integer{*whole, bits, one.dtype().byte_size >= 4};
      return Integer{std::get<std::int64_t>(number), bits};
    }
    value = element(value, subscript);
  }
  return integer_in(value);
}

std::int64_t Evaluator::integer(std::string_view text) {
  constexpr int kMaxDepth = 64;
  if (depth_ == kMaxDepth) {
    throw Error(ErrorKind::Limit, fmt::format("operators are nested more than {} deep", kMaxDepth),
                "shorten the expression");
  }
  ++depth_;
  const auto leave = [](int* depth) { --*depth; };
  const std::unique_ptr<int, decltype(leave)> level(&depth_, leave);

  text = trim(text);
  std::optional<Integer> number;
  try {
    number = evaluate_integer(text, dialect_, [&](std::string_view name) { return operand(name); });
  } catch (const Error& error) {
    // What we took for a comparison may be a template's arguments.
    if (error.kind() != ErrorKind::Evaluation || text.find(">::") == std::string_view::npos) throw;
  }
  if (!number) {
    const Value value = ask_debugger(text);  // Perhaps a difference of pointers.
    number = integer_in(value);
    if (!number) {
      throw Error(ErrorKind::Usage, fmt::format("'{}' is a {}", text, value.info().declared_name),
                  "an index, a length or a stride must be an integer");
    }
  }
  if (number->value == static_cast<std::int64_t>(number->value))
    return static_cast<std::int64_t>(number->value);
  throw Error(ErrorKind::Limit,
              fmt::format("'{}' is {}, which overflows 64 signed bits", text, number->value),
              number->is_unsigned ? "check it for an unsigned wrap-around" : "give smaller numbers");
}

}  // namespace tensorloupe
