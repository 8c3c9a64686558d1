#include "core/operand/leaf_sorts.h"

#include "core/adapters/own_types/guess.h"
#include "core/syntax/formula.h"

namespace tensorloupe {
namespace {

bool is_tensor_type(const TypePtr& type) {
  return type->info().kind == TypeKind::Record && (has_adapter(type) || looks_like_tensor(type));
}

// What looks like a cast or a comparison may be one too: `(f)(x)`, `f<T>(x)`.
bool has_call(const Expr& node) {
  const bool may_be_call =
      node.kind == Expr::Kind::Cast || (node.kind == Expr::Kind::Binary && node.symbol.ends_with('>'));
  return node.kind == Expr::Kind::Call || node.kind == Expr::Kind::NamedCast ||
         (may_be_call && node.last().text.starts_with('(')) || std::ranges::any_of(node.children, has_call);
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
LeafSorts of_path(const AccessPath& path, Value value, Evaluator& evaluator) {
  for (const Expr* subscript : path.subscripts) {
    if (path.prefix == 0 && sort_of(value.type()) == Sort::TensorPointer)
      return {Sort::Tensor, Sort::Tensor, value.type()->target(), true};
    const std::optional<Row> row = row_of(value);
    if (!row && is_tensor_type(value.type())) return of_indexed_tensor(value);
    value = row ? row->first : evaluator.element(value, *subscript);
  }
  if (path.prefix == '&') {
    const Sort sort = is_tensor_type(value.type()) ? Sort::TensorPointer : Sort::Pointer;
    return {sort, sort};
  }
  if (path.prefix == 0) return of_type(value.type());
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

LeafSorts leaf_sorts(const Expr& leaf, const OpenContext& context) {
  if (is_own_leaf(leaf)) return {Sort::Invalid, Sort::Tensor};
  context.evaluator.memory();
  const AccessPath path = access_path(leaf);
  std::optional<LeafSorts> found;
  if (path.object->is_plain && !has_call(*path.object)) {
    attempt([&] {
      const Evaluator::End end = context.evaluator.follow_to_end(*path.object);
      if (end.member) attempt([&] { found = of_path(path, *end.member, context.evaluator); });
      if (end.is_described && path.prefix == 0) found = {found ? found->in_c : Sort::Invalid, Sort::Tensor};
    });
  }
  return found ? *found : of_type(context.debugger.type_of(std::string(leaf.text)));
}

}  // namespace tensorloupe
