#include "core/operand/evaluator.h"

#include <fmt/core.h>

#include "core/adapters/kit/each_member.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/own_types/named_tensors.h"
#include "core/base/text.h"
#include "core/operand/members.h"
#include "core/operand/operand_parts.h"
#include "core/operand/python_operand.h"
#include "core/scan/engine/edge_items.h"
#include "core/syntax/syntax.h"
#include "core/target/device/device_access.h"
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

// `[]` sees through a wrapper, unless that points to several objects or to numbers. A bare pointer it sees
// through only to look up a string.
bool is_seen_through(const Value& value, const Expr& subscript) {
  if (value.info().kind == TypeKind::Pointer)
    return subscript.symbol.starts_with('"') && parts_of(seen_through(value));
  if (!is_wrapper(value.type())) return false;
  const std::vector<std::string> arguments = template_arguments(value.info().name);
  if (!arguments.empty() && arguments.front().ends_with(']')) return false;
  const Value held = seen_through(value);
  return parts_of(held) || (!row_of(value) && row_of(dereference(value).value_or(held)));
}

}  // namespace

const std::shared_ptr<Memory>& Evaluator::memory() {
  if (memory_) return memory_;
  memory_ = program_memory(debugger_.program(), direct_read_);
  if (devices_) memory_ = devices_->around(memory_);
  return memory_;
}

void Evaluator::reach_devices(std::shared_ptr<DeviceAccess> devices) {
  devices_ = std::move(devices);
  if (memory_) memory_ = devices_->around(memory_);
}

void Evaluator::ask_for_copies() {
  if (devices_) devices_->ask();
}

Value Evaluator::value_of(const Variable& variable) { return tensorloupe::value_of(variable, scope()); }

Value Evaluator::ask_debugger(const Expr& tree) {
  memory();
  const bool parenthesized = tree.kind == Expr::Kind::Group;
  const std::string_view inside = parenthesized ? tree.symbol : tree.text;
  try {
    const std::variant<std::string, Value> text =
        is_identifier(inside) ? std::string(inside) : debugger_text(tree, *this);
    if (const auto* const ours = std::get_if<Value>(&text)) return *ours;
    Variable variable = debugger_.evaluate(std::get<std::string>(text));
    if (parenthesized) variable.declaration.reset();
    return value_of(variable);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Evaluation) throw;
    std::string_view reason = trim(error.what());
    reason = reason.substr(0, reason.find('\n'));
    if (reason.ends_with('.')) reason.remove_suffix(1);
    const bool has_way_out = reason.find("; ") != std::string_view::npos;
    throw Error(ErrorKind::Evaluation, fmt::format("cannot evaluate '{}': {}", tree.text, reason),
                has_way_out ? "" : "check the spelling and the selected frame");
  }
}

Value Evaluator::follow_path(const Expr& path) {
  const bool is_ours = path.kind == Expr::Kind::Subscript || (path.is_step() && path.is_plain);
  return is_ours ? follow(follow_path(path.first()), path) : ask_debugger(path);
}

Evaluator::End Evaluator::follow_to_end(const Expr& path) {
  if (!path.is_step() || !path.is_plain) return {ask_debugger(path)};
  const Value owner = follow_path(path.first());
  Value object = path.kind == Expr::Kind::Dot && owner.find_member(path.symbol) ? owner : seen_through(owner);
  if (!named_tensor(object, path.symbol) && !object.find_member(path.symbol))
    object = at_dynamic_type(object).value_or(object);
  const std::optional<Value> described = named_tensor(object, path.symbol);
  if (described) return {*described, object.find_member(path.symbol), true};
  const Value end = follow(owner, path);
  return is_each_member(end.type()) ? End{end, std::nullopt, true} : End{end};
}

Value Evaluator::follow(const Value& value, const Expr& step) {
  if (step.kind == Expr::Kind::Subscript) return element(value, step);
  const std::optional<Value> object = step.kind == Expr::Kind::Arrow ? dereference(value) : value;
  const std::optional<Value> part = object ? part_named(*object, step.symbol) : std::nullopt;
  if (part) return *part;
  if (const auto each = object ? each_member(seen_through(*object), step.symbol) : std::nullopt) return *each;
  const std::optional<KeyedParts> parts = object ? parts_of(seen_through(*object)) : std::nullopt;
  try {
    return ask_debugger(step);
  } catch (const Error& error) {
    if (!parts || parts->model == nullptr || error.kind() != ErrorKind::Evaluation) throw;
    throw Error(ErrorKind::Evaluation,
                fmt::format("the {} has no part '{}'", parts->model->name, step.symbol),
                "tensor-list shows its tensors");
  }
}

Value Evaluator::element(const Value& value, const Expr& subscript) {
  if (!subscript.is_single_index()) {
    throw Error(ErrorKind::Usage,
                fmt::format("cannot slice in '{}': {} is no tensor, or a member follows", subscript.text,
                            value.info().declared_name),
                "give one index there, or put the slice last");
  }
  if (is_seen_through(value, subscript)) return element(dereference(value).value_or(value), subscript);
  if (const std::optional<Row> row = row_in_c(value)) return element(*row, subscript);
  const std::optional<KeyedParts> parts = parts_of(value);
  return parts ? part_at(*parts, subscript).without_reference() : ask_debugger(subscript);
}

Value Evaluator::part_at(const KeyedParts& parts, const Expr& subscript) {
  MapKey wanted;
  if (subscript.symbol.starts_with('"') && parts.has_keys) {
    wanted = key_in(subscript.symbol);
  } else if (parts.has_keys) {
    wanted = integer(subscript.last());
  } else if (!attempt([&] { wanted = integer(subscript.last()); })) {
    return ask_debugger(subscript);  // A key of some other type.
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
    if (is_sequence) wanted = index_in_sequence(*index, length);
    if (const std::optional<Value> found = parts.find(wanted)) return *found;
  }
  throw Error(ErrorKind::Usage,
              fmt::format("the {} has no key {}", parts.model != nullptr ? parts.model->name : "map",
                          key_text(wanted)),
              "tensor-list shows its tensors");
}

Value Evaluator::element(const Row& row, const Expr& subscript) {
  std::int64_t index = integer(subscript.last());
  if (row.length) index = index_in_sequence(index, *row.length);
  const std::int64_t size = index == 0        ? 0
                            : row.byte_stride ? *row.byte_stride
                                              : size_of(row.first.type(), memory()->machine());
  return row.first.part(row.first.type(), checked_multiply(index, size));
}

std::optional<Integer> Evaluator::operand(const Expr& node) {
  if (const auto number = dialect_ == Dialect::Python ? python_integer(node, *this) : std::nullopt)
    return Integer{*number, 64};
  if (!node.is_plain) return integer_in(ask_debugger(node));
  if (node.kind != Expr::Kind::Subscript) return integer_in(follow_path(node));
  const Value owner = follow_path(node.first());
  const std::optional<Reading> reading = row_of(owner) ? std::nullopt : recognize(owner);
  const auto* const tensor = reading ? std::get_if<Tensor>(&*reading) : nullptr;
  if (tensor == nullptr) return integer_in(element(owner, node));
  // An element of a library's vector of indices.
  const TensorView one = apply_indices(tensor->view, evaluate_indices(node, *this)).opened();
  if (one.rank() != 0 || !one.dtype().is_integer()) return std::nullopt;
  const Scalar number = read_element(one, 0);
  const int bits = one.dtype().byte_size > 4 ? 64 : 32;
  if (const auto* whole = std::get_if<std::uint64_t>(&number))
    return Integer{*whole, bits, one.dtype().byte_size >= 4};
  return Integer{std::get<std::int64_t>(number), bits};
}

std::optional<Integer> Evaluator::own_integer(const Expr& tree) {
  return evaluate_integer(tree, dialect_, [&](const Expr& node) { return operand(node); });
}

std::int64_t Evaluator::integer(const Expr& tree) {
  if (depth_ == kMaxNesting) throw nested_too_deep();
  ++depth_;
  const auto leave = [](int* depth) { --*depth; };
  const std::unique_ptr<int, decltype(leave)> level(&depth_, leave);

  std::optional<Integer> number = own_integer(tree);
  if (!number) {
    const Value value = ask_debugger(tree);  // Perhaps a difference of pointers.
    number = integer_in(value);
    if (!number) {
      throw Error(ErrorKind::Usage, fmt::format("'{}' is a {}", tree.text, value.info().declared_name),
                  "an index, a length or a stride must be an integer");
    }
  }
  if (number->fits_int64()) return static_cast<std::int64_t>(number->value);
  throw Error(ErrorKind::Limit,
              fmt::format("'{}' is {}, which overflows 64 signed bits", tree.text, number->value),
              number->is_unsigned ? "check it for an unsigned wrap-around" : "give smaller numbers");
}

}  // namespace tensorloupe
