#include "core/operand/leaf_sorts.h"

#include "core/adapters/own_types/guess.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

bool is_tensor_type(const TypePtr& type) {
  return type->info().kind == TypeKind::Record && (has_adapter(type) || looks_like_tensor(type));
}

bool has_call(std::string_view text) {
  char last = ' ';
  for (const char c : text) {
    if (c == '(' && (is_word_character(last) || last == ')' || last == ']' || last == '>')) return true;
    if (c != ' ') last = c;
  }
  return false;
}

LeafSorts of_type(const TypePtr& type) {
  const Sort sort = type ? sort_of(type) : Sort::Unknown;
  return {sort, sort, type};
}

// A debugger may call operator[] for an element of a library's vector of indices.
LeafSorts of_indexed_tensor(const Value& object) {
  std::optional<Reading> reading;
  attempt([&] { reading = recognize(object); });
  const auto* const tensor = reading ? std::get_if<Tensor>(&*reading) : nullptr;
  const bool holds_indices =
      tensor != nullptr && tensor->view.rank() == 1 && tensor->view.dtype().is_integer();
  return {holds_indices ? Sort::Integer : Sort::Invalid, Sort::Tensor};
}

// The elements of a row have one type, so its index is not needed.
LeafSorts of_path(const Expression& expression, Value value, Evaluator& evaluator) {
  for (const Postfix& subscript : expression.subscripts) {
    if (expression.prefix == 0 && sort_of(value.type()) == Sort::TensorPointer)
      return {Sort::Tensor, Sort::Tensor, value.type()->target(), true};
    const std::optional<Row> row = row_of(value);
    if (!row && is_tensor_type(value.type())) return of_indexed_tensor(value);
    value = row ? row->first : evaluator.element(value, subscript);
  }
  if (expression.prefix == '&') {
    const Sort sort = is_tensor_type(value.type()) ? Sort::TensorPointer : Sort::Pointer;
    return {sort, sort};
  }
  if (expression.prefix == 0) return of_type(value.type());
  if (const TypePtr target = value.type()->target()) return of_type(target);
  const std::optional<Value> held = dereference(value);
  return held ? of_type(held->type()) : LeafSorts{};
}

}  // namespace

Sort sort_of(const TypePtr& type) {
  switch (type->info().kind) {
    case TypeKind::Bool:
    case TypeKind::Signed:
    case TypeKind::Unsigned:
      return Sort::Integer;
    case TypeKind::Reference:
      return sort_of(type->target());
    case TypeKind::Pointer:
      return is_tensor_type(type->target()) ? Sort::TensorPointer : Sort::Pointer;
    case TypeKind::Array:
      return Sort::Array;
    default:
      if (element_type_of(type)) return Sort::Real;
      if (type->info().name == "void") return Sort::Invalid;
      return is_tensor_type(type) ? Sort::Tensor : Sort::Unknown;
  }
}

LeafSorts leaf_sorts(std::string_view text, const OpenContext& context) {
  if (is_own_leaf(text)) return {Sort::Invalid, Sort::Tensor};
  context.evaluator.memory();
  const Expression expression = parse_expression(text);
  const std::string_view path = expression.path.empty() ? expression.head : expression.path.back().so_far;
  std::optional<LeafSorts> found;
  if (expression.is_plain && !has_call(path)) {
    attempt([&] {
      const Evaluator::End end = context.evaluator.follow_to_end(expression);
      if (end.member) attempt([&] { found = of_path(expression, *end.member, context.evaluator); });
      if (end.described && expression.prefix == 0)
        found = {found ? found->in_c : Sort::Invalid, Sort::Tensor};
    });
  }
  return found ? *found : of_type(context.debugger.type_of(std::string(text)));
}

}  // namespace tensorloupe
