#include "core/operand/c_meaning.h"

#include <fmt/core.h>

#include "core/adapters/collections.h"
#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/own_types/guess.h"
#include "core/base/text.h"
#include "core/operand/leaf_sorts.h"

namespace tensorloupe {
namespace {

std::size_t end_of_word(std::string_view text, std::size_t at) {
  while (at < text.size() && is_word_character(text[at])) ++at;
  return at;
}

// Past the `>` of `static_cast<float*>(` or `Traits<T>::`. 0 if the `<` at `open` is a comparison.
std::size_t end_of_template_arguments(std::string_view text, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    depth += text[at] == '<' ? 1 : text[at] == '>' ? -1 : 0;
    if (depth != 0) continue;
    const std::string_view rest = trim(text.substr(at + 1));
    return rest.starts_with('(') || rest.starts_with("::") ? at + 1 : 0;
  }
  return 0;
}

// The type that `text` ends with a cast to, if that is a pointer.
TypePtr last_pointer_cast(std::string_view text, Debugger& debugger) {
  text = trim(text);
  int depth = 0;
  for (std::size_t at = text.size(); text.ends_with(')') && at-- > 0;) {
    depth += text[at] == ')' ? 1 : text[at] == '(' ? -1 : 0;
    if (depth != 0) continue;
    const TypePtr type = debugger.type_of(fmt::format("{}0", text.substr(at)));
    return type && type->info().kind == TypeKind::Pointer ? type : nullptr;
  }
  return nullptr;
}

// Then it is no C++.
bool has_own_leaf(std::string_view text) {
  bool found = false;
  if (const std::optional<Formula> formula = parse_formula(text)) {
    formula->each([&](const Formula& part) {
      found = found || (part.kind == Formula::Kind::Leaf && is_own_leaf(part.text));
    });
  }
  return found;
}

// The type of `object[i]`. Null unless that is a pointer, an array or a container.
TypePtr subscripted_type(const TypePtr& object) {
  if (object->info().kind == TypeKind::Reference) return subscripted_type(object->target());
  return is_container(object) ? object->first_template_argument() : object->target();
}

bool takes_subscript(const TypePtr& type) {
  if (type->info().kind == TypeKind::Pointer) return type->target()->info().name != "void";
  return type->info().kind == TypeKind::Array || type->info().kind == TypeKind::Record;
}

// Past the names, members and subscripts that start at `at`.
std::size_t end_of_plain_path(std::string_view text, std::size_t at) {
  at = text[at] == '(' ? skip_group(text, at) : end_of_word(text, at);
  while (at < text.size()) {
    const std::string_view rest = text.substr(at);
    const std::size_t name = at + (rest.starts_with("->") || rest.starts_with("::") ? 2 : 1);
    if (rest.starts_with('[')) {
      at = skip_group(text, at);
    } else if ((rest.starts_with('.') || name == at + 2) && end_of_word(text, name) > name) {
      at = end_of_word(text, name);
    } else {
      break;
    }
  }
  return at;
}

bool is_word(const Value& value) {
  const TypeKind kind = value.info().kind;
  return !value.home()->has_program_addresses() &&
         (kind == TypeKind::Pointer || kind == TypeKind::Signed || kind == TypeKind::Unsigned);
}

struct Located {
  Value value;
  std::size_t length;  // Of the text that names it.
  bool is_ours;        // The debugger would have to call an operator, or to read an object in registers.
};

std::optional<Value> after_step(const Value& value, const Postfix& step, Evaluator& evaluator) {
  if (step.kind != Postfix::Kind::Subscript) {
    const std::optional<Value> object = step.kind == Postfix::Kind::Arrow ? dereference(value) : value;
    return object ? object->find_member(step.operand) : std::nullopt;
  }
  const bool is_number = parse_integer(step.operand).has_value();
  if (const auto row = is_number ? row_in_c(value) : std::nullopt) return evaluator.element(*row, step);
  const std::optional<KeyedParts> parts = parts_of(value);
  if (!parts || !(is_number || (parts->has_keys && step.operand.starts_with('"')))) return std::nullopt;
  return evaluator.element(value, step);
}

// As far as `path` leads by C's rules and containers' elements alone. It starts with a name, `(…)` or `(*…)`.
std::optional<Located> locate(std::string_view path, Evaluator& evaluator, int depth = 0) {
  constexpr int kMostParentheses = 8;
  std::optional<Located> found;
  attempt([&] {
    const Expression expression = parse_expression(path);
    if (!expression.is_plain || expression.prefix != 0 || depth == kMostParentheses) return;
    const std::string_view head = expression.head;
    std::optional<Value> value;
    bool is_ours = false;
    if (head.starts_with('(')) {
      const std::string_view inside = trim(head.substr(1, head.size() - 2));
      const std::string_view name = trim(inside.substr(inside.starts_with('*') ? 1 : 0));
      const std::optional<Located> inner = locate(name, evaluator, depth + 1);
      if (!inner || inner->length != name.size()) return;
      value = name == inside ? inner->value : dereference(inner->value);
      is_ours = inner->is_ours || (name != inside && inner->value.info().kind == TypeKind::Record);
    } else {
      value = evaluator.ask_debugger(head);
    }
    std::vector<Postfix> steps = expression.path;
    steps.insert(steps.end(), expression.subscripts.begin(), expression.subscripts.end());
    for (std::size_t done = 0; value; ++done) {
      const Value at = value->without_reference();
      const bool is_in_memory = at.home() == at.program();
      if (is_in_memory || is_word(at))
        found = {at, done == 0 ? head.size() : steps[done - 1].so_far.size(), is_ours};
      if (done == steps.size()) break;
      is_ours = is_ours || (!is_in_memory && !is_word(at)) ||
                (at.info().kind == TypeKind::Record && steps[done].kind != Postfix::Kind::Dot);
      value = after_step(at, steps[done], evaluator);
    }
  });
  return found;
}

// Empty if the debugger does not take the name of its type.
std::string spelled(const Value& value, Debugger& debugger) {
  const std::string& name = value.info().name;
  const std::string text =
      is_word(value)
          ? fmt::format("((__typeof__({})){:#x})", name,
                        value.home()->read_unsigned(value.address(), value.info().byte_size.value_or(0)))
          : fmt::format("(*(__typeof__({})*){})", name, hex(value.address()));
  const TypePtr type = debugger.type_of(text);
  const bool is_it = type && type->info().name == name && type->info().byte_size == value.info().byte_size;
  return is_it ? text : "";
}

// In `(double*)&points[0]`, only the address counts. A cast to a base class may move it.
bool needs_only_address(std::string_view before, Debugger& debugger) {
  before = trim(before);
  const TypePtr cast =
      before.ends_with('&') ? last_pointer_cast(before.substr(0, before.size() - 1), debugger) : nullptr;
  return cast && cast->target()->info().kind != TypeKind::Record;
}

}  // namespace

bool is_address_in_parentheses(std::string_view text) {
  return text.starts_with('(') && skip_group(text, 0) == text.size() &&
         text.substr(text.find_first_not_of("( ")).starts_with('&');
}

bool can_dereference(TypePtr type, std::size_t subscripts) {
  for (; type && subscripts > 0; --subscripts) type = subscripted_type(type);
  return type && (type->target() || is_wrapper(type));
}

bool may_start_an_array(const Value& object) {
  bool found = is_container(object.type()) || is_wrapper(object.type());
  attempt([&] {
    const Value after = object.part(object.type(), size_of(object.type(), object.program()->machine()));
    const std::optional<Reading> next = has_adapter(after.type()) ? recognize(after) : read_by_guess(after);
    const auto* const tensor = next ? std::get_if<Tensor>(&*next) : nullptr;
    found = found || (tensor != nullptr && tensor->view.opened().element_count() != 0);
  });
  return found;
}

std::optional<Row> row_in_c(const Value& value) {
  const std::string& name = value.info().name;
  const bool is_text = template_name(name) == "std::basic_string" && template_arguments(name).at(0) == "char";
  const TypePtr character =
      is_text && value.home() == value.program() ? value.scope().symbols->find_type("char") : nullptr;
  if (!character) return row_of(value);
  const Range text = std_string_at(*value.home(), value.address());
  return Row{{character, value.scope(), text.begin}, text.size};
}

std::size_t start_of_last_path(std::string_view text) {
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    const std::string_view rest = text.substr(at);
    const std::size_t past_arguments =
        c == '<' && at > start ? end_of_template_arguments(text, at) : std::size_t{0};
    if (c == '(' || c == '[' || c == '"' || c == '\'') {
      const bool may_be_cast = c == '(' && at == start;
      at = skip_group(text, at);
      if (may_be_cast && at < text.size() &&
          (is_word_character(text[at]) || text[at] == '(' || text[at] == '$' || text[at] == ':'))
        start = at;
    } else if (past_arguments != 0) {
      at = past_arguments;
    } else if (rest.starts_with("->") || rest.starts_with("::")) {
      at += 2;
    } else {
      ++at;
      if (!is_word_character(c) && c != '.' && c != '$') start = at;
    }
  }
  return start;
}

Expression with_subscripts_bound(const Expression& expression, const OpenContext& context) {
  if (expression.is_plain || expression.subscripts.empty() || has_own_leaf(expression.head))
    return expression;
  const std::size_t start = start_of_last_path(expression.head);
  if (start == 0 || start == expression.head.size()) return expression;
  const std::string_view before = trim(expression.head.substr(0, start));
  const std::string_view path = expression.head.substr(start);
  const TypePtr owner = leaf_sorts(path, context).type;
  if (owner && !takes_subscript(owner)) return expression;

  const auto rest = std::ranges::find_if_not(expression.subscripts, &Postfix::is_single_index);
  if (rest == expression.subscripts.begin()) {
    if (owner && before.ends_with('&') && owner->info().kind == TypeKind::Record && !fixed_array(owner)) {
      throw Error(ErrorKind::Usage,
                  fmt::format("&{} is the address of the object, not of its elements", path),
                  fmt::format("write &{}[0] before the slice", path));
    }
    return expression;
  }
  // No pointer can be made of a float.
  const TypePtr element = owner ? subscripted_type(owner) : nullptr;
  if (element && sort_of(element) == Sort::Real && last_pointer_cast(before, context.debugger))
    return expression;
  return {.head = std::prev(rest)->so_far, .subscripts = {rest, expression.subscripts.end()}};
}

std::optional<Value> located_in_parentheses(std::string_view text, Evaluator& evaluator) {
  const std::optional<Located> found = locate(text, evaluator);
  return found && found->is_ours && found->length == text.size() ? std::optional(found->value) : std::nullopt;
}

std::string with_elements_located(std::string_view text, Evaluator& evaluator) {
  Debugger& debugger = *evaluator.scope().debugger;
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view before = trim(result);
    const bool is_quote = text[at] == '"' || text[at] == '\'';
    const std::size_t end = is_quote ? skip_group(text, at) : std::max(end_of_word(text, at), at + 1);
    const bool follows_operand =
        !before.empty() && (is_word_character(before.back()) || before.ends_with(']') ||
                            before.ends_with('>') || before.ends_with(')'));
    const bool starts_path = text[at] == '(' ? trim(text.substr(at + 1)).starts_with('*') &&
                                                   (!follows_operand || last_pointer_cast(before, debugger))
                                             : is_identifier(text.substr(at, end - at)) &&
                                                   !before.ends_with('.') && !before.ends_with("->") &&
                                                   !before.ends_with("::") && !before.ends_with('$');
    const std::string_view path = starts_path ? text.substr(at, end_of_plain_path(text, at) - at) : "";
    std::optional<Located> found =
        path.find_first_of("[.-*") == std::string_view::npos ? std::nullopt : locate(path, evaluator);
    if (found && !found->is_ours) found.reset();
    std::string replacement;
    if (found) {
      const std::string_view after = trim(text.substr(at + found->length));
      const bool is_whole = after.find_first_of("[.(") != 0 && !after.starts_with("->");
      replacement = is_whole && !is_word(found->value) && needs_only_address(before, debugger)
                        ? fmt::format("(*(char*){})", hex(found->value.address()))
                        : spelled(found->value, debugger);
    }
    result += replacement.empty() ? text.substr(at, end - at) : replacement;
    at = found && !replacement.empty() ? at + found->length : end;
  }
  return result;
}

}  // namespace tensorloupe
