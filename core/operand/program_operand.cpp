#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/operand/leaf_sorts.h"
#include "core/operand/traversal.h"
#include "core/syntax/formula.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

// "$", "$$" or "$3".
bool is_history(std::string_view head) {
  return head.starts_with('$') && head.find_first_not_of("$0123456789") == std::string_view::npos;
}

void note_if_not_recorded(const Value& object, Tensor& tensor) {
  const Range own{object.address(), object.info().byte_size.value_or(0)};
  if (object.info().kind == TypeKind::Record && !own.contains(stored_extent(tensor.view)))
    tensor.add_note("the debugger recorded only the object, so these are the values that it points to now");
}

// `(&v[1])`, whose brackets count objects.
bool is_address_in_parentheses(const Expr& node) {
  return node.kind == Expr::Kind::Group && node.text[node.text.find_first_not_of("( ")] == '&';
}

// Then it is no C++.
bool has_own_leaf(const Expr& tree) {
  bool found = false;
  each_part(tree,
            [&](const Expr& part, Form form) { found = found || (form == Form::Leaf && is_own_leaf(part)); });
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

// Whether C++ takes `*` after so many subscripts.
bool can_dereference(TypePtr type, std::size_t subscripts) {
  for (; type && subscripts > 0; --subscripts) type = subscripted_type(type);
  return type && (type->target() || is_wrapper(type));
}

Value ask_with_prefix(const Traversal& walk, char prefix) {
  return walk.evaluator.ask_debugger(parse_expression(fmt::format("{}{}", prefix, walk.reached->text)));
}

// Of a library's object, or of an element of its vector.
Found from_address_in(Traversal& walk, const Value& object) {
  const bool reads_on = walk.next_is_single_index() && (walk.options.shape || walk.subscripts.size() > 1);
  const std::optional<Reading> reading = reads_on ? recognize(object, walk.part) : std::nullopt;
  const auto* const vector = reading ? std::get_if<Tensor>(&*reading) : nullptr;
  if (vector == nullptr || vector->view.rank() != 1 || vector->view.memory() != object.home() ||
      vector->is_on_gpu || (vector->dtype_doubt && walk.options.dtype == nullptr))
    return from_value(walk, object);
  walk.type_name = object.info().declared_name;
  const TensorView first = apply_indices(vector->view, walk.next_indices());
  if (walk.options.dtype == nullptr) walk.options.dtype = &first.dtype();
  return from_data(walk, first.memory(), first.address(), nullptr);
}

// `*pointers[1]` means *(pointers[1]). What is not C++, such as `*p[0, :]`, means (*p)[0, :].
Value dereferenced(Traversal& walk, Value value) {
  const auto leads_to_tensor = [&] {
    const std::optional<Value> target = dereference(value);
    return target && has_adapter(target->type());
  };
  const std::size_t indices = walk.path.leading_indices();
  const bool is_c =
      can_dereference(value.type(), indices) && (indices == walk.subscripts.size() || !leads_to_tensor());
  if (walk.next_is_single_index() && (is_c || !leads_to_tensor())) {
    for (std::size_t left = indices; left > 0; --left) {
      value = walk.element_of(value);
      if (left > 1 && !can_dereference(value.type(), left - 1) && dereference(value)) break;
    }
  }
  if (value.info().kind == TypeKind::Array) return value.part(value.type()->target(), 0);
  const std::optional<Value> target = dereference(value);
  return target ? *target : ask_with_prefix(walk, '*');
}

// `&v[8]` is a pointer to that element, as in C++.
Found from_address_of(Traversal& walk, Value value) {
  const auto is_library_object = [&] { return has_adapter(value.type()) && !row_of(value); };
  if (is_library_object()) return from_address_in(walk, value);
  if (!walk.next_is_single_index() && !value.home()->has_program_addresses()) {
    // It reached us as a copy, so only the debugger has its address.
    return from_value(walk, ask_with_prefix(walk, '&'));
  }
  const std::shared_ptr<Memory> home = value.home();
  while (walk.next_is_single_index()) {
    value = walk.element_of(value);
    if (walk.next_is_single_index() && is_library_object()) return from_address_in(walk, value);
  }
  if (value.home() != home && !value.home()->has_program_addresses())
    return from_value(walk, ask_with_prefix(walk, '&'));
  walk.type_name = value.info().declared_name + " *";
  if (const auto tensor = from_consecutive(walk, value)) return *tensor;
  if (has_adapter(value.type()) && !is_array_to_reshape(walk, value.type())) return from_value(walk, value);
  return from_data(walk, value.home(), value.address(), value.type());
}

}  // namespace

AccessPath with_subscripts_bound(const Operand& operand, const OpenContext& context) {
  using enum Expr::Kind;
  const AccessPath& whole = operand.path();
  if (whole.object->is_plain || whole.subscripts.empty() || has_own_leaf(*whole.head)) return whole;
  // In C++ they belong to the last operand: `b.c` in `(float*)&b.c[1]`.
  const Expr* parent = nullptr;
  const Expr* last = whole.head;
  while (!last->children.empty() && last->last().text.end() == last->text.end() && last->kind != NamedCast)
    parent = std::exchange(last, &last->last());
  if (parent == nullptr || last->text.empty()) return whole;
  const TypePtr owner = leaf_sorts(*last, context).type;
  if (owner && !takes_subscript(owner)) return whole;

  const std::size_t indices = whole.leading_indices();
  if (indices == 0 && owner && parent->symbol == "&" && owner->info().kind == TypeKind::Record &&
      !fixed_array(owner)) {
    throw Error(ErrorKind::Usage,
                fmt::format("&{} is the address of the object, not of its elements", last->text),
                fmt::format("write &{}[0] before the slice", last->text));
  }
  if (indices == 0) return whole;
  // No pointer can be made of a float.
  const TypePtr element = owner && parent->kind == Cast ? subscripted_type(owner) : nullptr;
  if (element && sort_of(element) == Sort::Real && pointer_type_in(parent->first(), context.debugger))
    return whole;
  return access_path(operand.tree(), whole.subscripts.size() - indices);
}

Found from_program(Traversal& walk, const Operand& operand, const OpenContext& context) {
  const std::optional<std::string>& type = operand.options().as;
  if (const auto address = parse_address(walk.path.head->text)) {
    if (type) return from_value(walk, object_at(walk.evaluator.scope(), *address, *type));
    walk.type_name = "address";
    return from_data(walk, walk.evaluator.memory(), *address, nullptr);
  }
  const AccessPath path = with_subscripts_bound(operand, context);
  while (walk.subscripts.size() > path.subscripts.size()) walk.next_subscript();
  const Evaluator::End end = walk.evaluator.follow_to_end(*path.object);
  Value value = end.member && (path.prefix != 0 || type) ? *end.member : end.value;
  if (path.prefix == '&' && !type) return from_address_of(walk, value);
  if (path.prefix == '*') value = dereferenced(walk, value);
  if (path.prefix == 0 && is_address_in_parentheses(*path.object) && walk.next_is_single_index() &&
      value.info().kind == TypeKind::Pointer && has_adapter(value.type()->target()) && !walk.options.shape)
    value = walk.element_of(value);
  if (type) value = object_as(value, *type, path.prefix == '&');
  Found found = from_value(walk, value);
  if (auto* tensor = std::get_if<Tensor>(&found); tensor != nullptr && is_history(walk.path.head->text))
    note_if_not_recorded(value, *tensor);
  return found;
}

}  // namespace tensorloupe
