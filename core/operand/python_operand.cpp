#include "core/operand/python_operand.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/cpython/names.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

// A variable; or the object's address, as a number, a register or a C expression in parentheses.
PythonPlace head_object(std::string_view text, Evaluator& evaluator) {
  const Scope scope = evaluator.scope();
  if (is_identifier(text)) {
    const python::Binding found = python::variable(scope, evaluator.python_thread(), text);
    return {python::value_at(scope, found.object), false, found.note};
  }
  if (const auto address = parse_address(text)) return {python::value_at(scope, *address)};
  if (!text.starts_with('(') && !text.starts_with('$')) {
    throw Error(ErrorKind::Usage, fmt::format("'py:{}' names nothing", text),
                "write py:NAME, py:ADDRESS or py:(POINTER)");
  }
  const Evaluator::InPython names(evaluator, false);
  const Value pointer = evaluator.ask_debugger(text);
  return {python::value_at(scope, pointer.info().kind == TypeKind::Pointer
                                      ? pointer.pointer()
                                      : Address{static_cast<std::uint64_t>(pointer.integer())})};
}

bool is_python_key(const Postfix& subscript) {
  const std::string_view text = subscript.operand;
  return (text.starts_with('"') || text.starts_with('\'')) && skip_group(text, 0) == text.size();
}

// The object that a path such as `self.n` leads to.
Value object_named(std::string_view text, Evaluator& evaluator) {
  const std::string operand = fmt::format("py:{}", text);
  const Expression expression = parse_expression(operand);
  const PythonPlace place = follow_python_path(expression, evaluator);
  if (place.is_gradient)
    throw Error(ErrorKind::Usage, "a gradient is no index or key", "store it in a variable");
  Value object = place.object;
  for (const Postfix& subscript : expression.subscripts) object = python_step(object, subscript, evaluator);
  return object;
}

bool starts_with_python_name(std::string_view text, Evaluator& evaluator) {
  const Expression expression = parse_expression(text);
  return expression.is_plain && expression.prefix == 0 && is_identifier(expression.head) &&
         python::has_variable(evaluator.scope(), evaluator.python_thread(), expression.head);
}

Address item_of(const Value& owner, const Postfix& subscript, Evaluator& evaluator) {
  const Scope& scope = owner.scope();
  const std::string_view text = subscript.operand;
  if (is_python_key(subscript)) return python::item(scope, owner.address(), key_in(text));
  std::optional<Value> key;
  if (text.empty() || !starts_with_python_name(text, evaluator)) {
    std::optional<std::int64_t> number;
    try {
      number = evaluator.integer(text);
    } catch (const Error&) {
      // It may start in an outer Python frame.
      if (!attempt([&] { key = object_named(text, evaluator); })) throw;
    }
    if (number) return python::item(scope, owner.address(), *number);
  }
  return python::item(scope, owner.address(),
                      {scope, (key ? *key : object_named(text, evaluator)).address()});
}

bool has_gradient(const Value& value) { return python::has_gradient({value.scope(), value.address()}); }

}  // namespace

bool takes_python_subscript(const Value& object, const Postfix& subscript) {
  const python::Object owner(object.scope(), object.address());
  return is_python_key(subscript) || owner.is_a("dict") || python::container_class_of(owner) != nullptr ||
         (owner.items() && subscript.is_single_index());
}

Value python_step(const Value& object, const Postfix& step, Evaluator& evaluator) {
  const Scope& scope = object.scope();
  if (step.kind != Postfix::Kind::Subscript && step.operand == "data" && has_gradient(object)) return object;
  if (step.kind != Postfix::Kind::Subscript)
    return python::value_at(scope, python::attribute(scope, object.address(), step.operand));
  const python::Object owner(scope, object.address());
  if (is_python_key(step) ||
      ((owner.is_a("dict") || python::container_class_of(owner) != nullptr) && step.is_single_index()))
    return python::value_at(scope, item_of(object, step, evaluator));
  const std::optional<Reading> reading = recognize(object);
  const List* list = reading ? std::get_if<List>(&*reading) : nullptr;
  if (list == nullptr || !step.is_single_index()) {
    throw Error(ErrorKind::Usage, fmt::format("cannot slice in '{}': more follows", step.so_far),
                "give one index of a list or a tuple there");
  }
  return list->item(checked_index(evaluator.integer(step.operand), list->length, list->description));
}

PythonPlace follow_python_path(const Expression& expression, Evaluator& evaluator) {
  if (!expression.is_plain || expression.prefix != 0) {
    throw Error(ErrorKind::Usage, "py: takes a name, attributes and subscripts, and runs no Python code",
                "store the result in a variable");
  }
  const std::string_view head = python_part(expression.head).value_or("");
  std::span path(expression.path);
  const auto level = head.starts_with("(#") ? parse_integer(head.substr(2, head.size() - 3)) : std::nullopt;
  if (level && (path.empty() || path.front().kind != Postfix::Kind::Dot))
    throw Error(ErrorKind::Usage, "a frame is no object", fmt::format("write py:{}.NAME", head));
  const Scope scope = evaluator.scope();
  PythonPlace place =
      level ? PythonPlace{python::value_at(
                  scope, python::variable_at(scope, evaluator.python_thread(), *level, path.front().operand))}
            : head_object(head, evaluator);
  for (const Postfix& step : path.subspan(level ? 1 : 0)) {
    if (step.kind != Postfix::Kind::Subscript && step.operand == "grad" && !place.is_gradient &&
        has_gradient(place.object)) {
      place.is_gradient = true;
    } else if (place.is_gradient && step.operand != "data") {
      throw Error(ErrorKind::Usage, "only subscripts may follow .grad", "store the gradient in a variable");
    } else {
      place.object = python_step(place.object, step, evaluator);
    }
  }
  return place;
}

std::optional<std::int64_t> python_integer(std::string_view text, Evaluator& evaluator) {
  if (text.starts_with('(') && skip_group(text, 0) == text.size())
    text = trim(text.substr(1, text.size() - 2));
  if (!starts_with_python_name(text, evaluator)) return std::nullopt;
  const Scope scope = evaluator.scope();
  const Value object = object_named(text, evaluator);
  if (const auto number = python::integer(scope, object.address())) return number;
  throw Error(ErrorKind::Usage,
              fmt::format("'{}' is a Python {}", text, python::Object(scope, object.address()).type().name()),
              "an index, a length or a stride must be an int");
}

}  // namespace tensorloupe
