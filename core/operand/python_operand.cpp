#include "core/operand/python_operand.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/cpython/names.h"
#include "core/syntax/syntax.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

struct PythonPlace {
  Value object;
  bool is_gradient = false;  // The path ends with .grad, and `object` is the tensor before that.
  std::string note;          // Which scope has the head, unless it is the innermost.
};

// A variable; or the object's address, as a number, a register or a C expression in parentheses.
PythonPlace head_object(const Expr& head, Evaluator& evaluator) {
  const std::string_view text = head.text;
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
  const Value pointer = evaluator.ask_debugger(head);
  return {python::value_at(scope, pointer.info().kind == TypeKind::Pointer
                                      ? pointer.pointer()
                                      : Address{static_cast<std::uint64_t>(pointer.integer())})};
}

bool is_python_key(const Expr& subscript) {
  return subscript.children.size() == 2 && subscript.last().kind == Expr::Kind::Quoted;
}

bool starts_with_python_name(const Expr& tree, Evaluator& evaluator) {
  const std::string_view head = tree.is_plain ? access_path(tree).head->text : "";
  return is_identifier(head) && python::has_variable(evaluator.scope(), evaluator.python_thread(), head);
}

Address item_of(const Value& owner, const Expr& subscript, Evaluator& evaluator) {
  const Scope& scope = owner.scope();
  const Expr& index = subscript.last();
  if (is_python_key(subscript)) return python::item(scope, owner.address(), key_in(index.text));
  std::optional<Value> key;
  if (!starts_with_python_name(index, evaluator)) {
    std::optional<std::int64_t> number;
    try {
      number = evaluator.integer(index);
    } catch (const Error&) {
      // It may start in an outer Python frame.
      if (!attempt([&] { key = python_object(index, evaluator); })) throw;
    }
    if (number) return python::item(scope, owner.address(), *number);
  }
  return python::item(scope, owner.address(),
                      {scope, (key ? *key : python_object(index, evaluator)).address()});
}

bool has_gradient(const Value& value) { return python::has_gradient({value.scope(), value.address()}); }

// As opposed to one of a tensor.
bool takes_python_subscript(const Value& object, const Expr& subscript) {
  const python::Object owner(object.scope(), object.address());
  return is_python_key(subscript) || owner.is_a("dict") || python::container_class_of(owner) != nullptr ||
         (owner.items() && subscript.is_single_index());
}

// An attribute, an item of a list or a tuple, or the value of a key in a dict.
Value python_step(const Value& object, const Expr& step, Evaluator& evaluator) {
  const Scope& scope = object.scope();
  if (step.kind != Expr::Kind::Subscript && step.symbol == "data" && has_gradient(object)) return object;
  if (step.kind != Expr::Kind::Subscript)
    return python::value_at(scope, python::attribute(scope, object.address(), step.symbol));
  const python::Object owner(scope, object.address());
  if (is_python_key(step) ||
      ((owner.is_a("dict") || python::container_class_of(owner) != nullptr) && step.is_single_index()))
    return python::value_at(scope, item_of(object, step, evaluator));
  const std::optional<Reading> reading = recognize(object);
  const List* list = reading ? std::get_if<List>(&*reading) : nullptr;
  if (list == nullptr || !step.is_single_index()) {
    throw Error(ErrorKind::Usage, fmt::format("cannot slice in '{}': more follows", step.text),
                "give one index of a list or a tuple there");
  }
  return list->item(checked_index(evaluator.integer(step.last()), list->length, list->description));
}

PythonPlace place_of(const Expr& path, Evaluator& evaluator) {
  const Expr& owner = path.is_step() ? path.first() : path;
  const Expr& head = owner.kind == Expr::Kind::Python ? owner.first() : owner;
  if (const auto level = head.kind == Expr::Kind::Group && head.text.starts_with("(#")
                             ? parse_integer(head.symbol.substr(1))
                             : std::nullopt) {
    if (path.kind != Expr::Kind::Dot)
      throw Error(ErrorKind::Usage, "a frame is no object", fmt::format("write py:{}.NAME", head.text));
    const Scope scope = evaluator.scope();
    return {
        python::value_at(scope, python::variable_at(scope, evaluator.python_thread(), *level, path.symbol))};
  }
  if (!path.is_step()) return head_object(head, evaluator);
  PythonPlace place = place_of(owner, evaluator);
  if (path.kind != Expr::Kind::Subscript && path.symbol == "grad" && !place.is_gradient &&
      has_gradient(place.object)) {
    place.is_gradient = true;
  } else if (place.is_gradient && path.symbol != "data") {
    throw Error(ErrorKind::Usage, "only subscripts may follow .grad", "store the gradient in a variable");
  } else {
    place.object = python_step(place.object, path, evaluator);
  }
  return place;
}

// Without the trailing subscripts.
PythonPlace place_of(const AccessPath& path, Evaluator& evaluator) {
  if (path.object->is_plain && path.prefix == 0) return place_of(*path.object, evaluator);
  throw Error(ErrorKind::Usage, "py: takes a name, attributes and subscripts, and runs no Python code",
              "store the result in a variable");
}

}  // namespace

Found from_python(Traversal& walk) {
  auto [object, is_gradient, note] = place_of(walk.path, walk.evaluator);
  if (is_gradient) walk.part = Part::Gradient;
  while (!walk.subscripts.empty() && takes_python_subscript(object, *walk.subscripts.front()))
    object = python_step(object, walk.next_subscript(), walk.evaluator);
  if (const auto number =
          walk.takes_numbers ? python::number(object.scope(), object.address()) : std::nullopt)
    return Tensor{compute::constant(*number)};
  Found found = from_value(walk, object);
  if (auto* tensor = std::get_if<Tensor>(&found)) tensor->add_note(note);
  return found;
}

Value python_object(const Expr& tree, Evaluator& evaluator) {
  const AccessPath path = access_path(tree);
  auto [object, is_gradient, note] = place_of(path, evaluator);
  if (is_gradient) throw Error(ErrorKind::Usage, "a gradient is no index or key", "store it in a variable");
  for (const Expr* subscript : path.subscripts) object = python_step(object, *subscript, evaluator);
  return object;
}

std::optional<std::int64_t> python_integer(const Expr& tree, Evaluator& evaluator) {
  const Expr& name = tree.kind == Expr::Kind::Group ? tree.first() : tree;
  if (!starts_with_python_name(name, evaluator)) return std::nullopt;
  const Scope scope = evaluator.scope();
  const Value object = python_object(name, evaluator);
  if (const auto number = python::integer(scope, object.address())) return number;
  throw Error(
      ErrorKind::Usage,
      fmt::format("'{}' is a Python {}", name.text, python::Object(scope, object.address()).type().name()),
      "an index, a length or a stride must be an int");
}

}  // namespace tensorloupe
