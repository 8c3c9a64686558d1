#include "core/commands/python_operand.h"

#include <fmt/core.h>

#include "core/adapters/python_names.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

// A variable; or the object's address, as a number, a register or a C expression in parentheses.
Value head_object(std::string_view text, Evaluator& evaluator) {
  const Scope scope = evaluator.scope();
  if (is_identifier(text))
    return python::value_at(scope, python::variable(scope, evaluator.thread_id(), text));
  if (const auto address = parse_address(text)) return python::value_at(scope, *address);
  if (!text.starts_with('(') && !text.starts_with('$')) {
    throw Error(ErrorKind::Usage, fmt::format("'py:{}' names nothing", text),
                "write py:NAME, py:ADDRESS or py:(POINTER)");
  }
  const Value pointer = evaluator.ask_debugger(text);
  return python::value_at(scope, pointer.info().kind == TypeKind::Pointer
                                     ? pointer.pointer()
                                     : Address{static_cast<std::uint64_t>(pointer.integer())});
}

}  // namespace

bool is_python_key(const Postfix& subscript) {
  const std::string_view text = subscript.operand;
  return (text.starts_with('"') || text.starts_with('\'')) && skip_group(text, 0) == text.size();
}

Value python_step(const Value& object, const Postfix& step, Evaluator& evaluator) {
  const Scope& scope = object.scope();
  if (step.kind != Postfix::Kind::Subscript)
    return python::value_at(scope, python::attribute(scope, object.address(), step.operand));
  if (is_python_key(step))
    return python::value_at(
        scope, python::dict_item(scope, object.address(), step.operand.substr(1, step.operand.size() - 2)));
  const std::optional<Reading> reading = recognize(object);
  const List* list = reading ? std::get_if<List>(&*reading) : nullptr;
  if (list == nullptr || !is_single_index(step.operand)) {
    throw Error(ErrorKind::Usage, fmt::format("cannot slice in '{}': more follows", step.so_far),
                "give one index of a list or a tuple there");
  }
  return list->item(checked_index(evaluator.integer(step.operand), list->length, list->description));
}

Value follow_python_path(const Expression& expression, Evaluator& evaluator) {
  if (!expression.is_plain || expression.prefix != 0) {
    throw Error(ErrorKind::Usage, "py: takes a name, attributes and subscripts, and runs no Python code",
                "store the result in a variable");
  }
  Value object = head_object(python_part(expression.head).value_or(""), evaluator);
  for (const Postfix& step : expression.path) object = python_step(object, step, evaluator);
  return object;
}

}  // namespace tensorloupe
