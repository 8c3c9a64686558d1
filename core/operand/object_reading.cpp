#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/nested.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/structs.h"
#include "core/adapters/own_types/guess.h"
#include "core/base/text.h"
#include "core/operand/members.h"
#include "core/operand/traversal.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

bool is_integer(const Value& value) {
  return value.info().kind == TypeKind::Signed || value.info().kind == TypeKind::Unsigned;
}

// GDB gives a SIMD register as a union of every way to read it.
bool is_vector_register(const Value& value) {
  const std::vector<Member>& members = value.type()->members();
  return value.home() != value.program() && members.size() > 1 &&
         std::ranges::all_of(members, [](const Member& member) { return member.byte_offset == 0; });
}

bool is_open_end(const Value& value) {
  const std::shared_ptr<const Value>& owner = value.scope().enclosing;
  const Member* const end = owner && value.info().length == 1 && element_type_of(innermost_type(value.type()))
                                ? open_end_of(owner->type())
                                : nullptr;
  return end != nullptr && owner->part(*end).address() == value.address();
}

Error unknown_type(const Traversal& walk, const Value& value) {
  return {ErrorKind::NotATensor, fmt::format("{} is not a tensor type that we know", walk.type_name),
          fmt::format("{}, give a pointer with --shape, or describe it for tensor-config types",
                      way_inside(walk, value.type(), ".").value_or("name a tensor inside it"))};
}

// Numbers and nothing else, like an Eigen::Vector3d: consecutive ones make one larger array.
bool is_filled_by(const Value& object, const TensorView& view) {
  return view.memory() == object.home() && view.is_dense() && view.address() == object.address() &&
         view.byte_count() == object.info().byte_size;
}

// Whether `p[1]` may mean the object after this one: it is a container, or a tensor follows it in memory.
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

// Of the one item with that name. Throws if there is none, or several.
std::int64_t position_named(const List& list, const std::string& name) {
  constexpr std::size_t kMostNamed = 6;
  const std::vector<std::string> names = list.names();
  const auto matches = std::ranges::count(names, name);
  if (matches == 1) return std::ranges::find(names, name) - names.begin();
  std::vector<std::string> choices;
  for (std::int64_t i = 0; i < std::ssize(names); ++i) {
    if (matches == 0 && names[i].find(name) != std::string::npos)
      choices.push_back(fmt::format("[\"{}\"]", names[i]));
    if (names[i] == name && i < list.length) choices.push_back(fmt::format("[{}]", i));
  }
  throw Error(
      ErrorKind::Usage,
      fmt::format("{} has {} named '{}'", list.description,
                  matches == 0 ? "no tensor" : counted(matches, "tensor"), name),
      choices.empty() ? "tensor-list shows its tensors" : "pick one of " + some_of(choices, kMostNamed));
}

// A part of a map or the like that is behind a pointer; or the whole of a base, where that is a tensor.
std::optional<Value> beyond_declared_type(Traversal& walk, const Value& value,
                                          const std::optional<Reading>& reading) {
  const auto* const pointer = reading ? std::get_if<Pointer>(&*reading) : nullptr;
  if (reading && (pointer == nullptr || pointer->first.info().kind != TypeKind::Record)) return std::nullopt;
  const Value object = seen_through(value);
  if (walk.next_is_single_index() && parts_of(object)) return walk.element_of(value);
  if (reading && walk.options.dtype != nullptr && walk.options.shape) return std::nullopt;
  if (looks_like_tensor(object.type()))
    return object.type() == value.type() ? std::nullopt : std::optional(object);
  const std::optional<Value> whole = at_dynamic_type(object);
  return whole && (has_adapter(whole->type()) || looks_like_tensor(whole->type())) ? whole : std::nullopt;
}

// An index of a pointer to a tensor is NumPy's, unless C++ could mean another object by it.
void refuse_index_in_doubt(const Traversal& walk, const Value& pointee) {
  if (!walk.next_is_single_index() || !may_start_an_array(pointee)) return;
  throw Error(ErrorKind::Usage,
              fmt::format("{} may point to several objects, so the index could pick one of them, or a part "
                          "of the first",
                          walk.reached->text),
              fmt::format("write (*{0})[{1}] for the part, or ({0}[{1}]) for what C++ means",
                          walk.reached->text, walk.subscripts.front()->symbol));
}

// What --dtype makes of structs.
Tensor decoded_as_given(const Traversal& walk, const Items& items) {
  const bool takes_bytes = walk.options.dtype->bits != 0 || walk.options.dtype->block != nullptr;
  return as_raw_tensor(items, takes_bytes ? dtype_named("uint8") : *walk.options.dtype,
                       takes_bytes || walk.options.changes_layout() ? Padding::Keep : Padding::Skip);
}

// For structs that are not all one kind of number.
std::string way_into(const Traversal& walk, const TypePtr& element) {
  const std::vector<std::string> members = sorted_members(element, walk.evaluator.scope()).numbers;
  constexpr const char* kAsBytes = "give --dtype to read its bytes as numbers";
  if (members.empty()) return kAsBytes;
  return fmt::format("write {}.{} for that member of each, or {}", walk.reached->text, members.front(),
                     kAsBytes);
}

Found from_sequence(Traversal& walk, const Sequence& sequence) {
  const TypePtr& element = sequence.first.type();
  const TypePtr innermost = innermost_type(element);
  const bool holds_tensors =
      has_adapter(innermost) || innermost->info().kind == TypeKind::Pointer || looks_like_tensor(innermost);
  const bool wants_values = walk.part == Part::Values;
  if (walk.options.dtype != nullptr && !holds_tensors && wants_values)
    return decoded_as_given(walk, sequence.items());
  // One of a library's objects is more than a row: its style and its operators are the library's.
  const bool picks_one = walk.next_is_single_index();
  if (const auto whole =
          wants_values && !(picks_one && holds_tensors) ? as_tensor_of_items(sequence) : std::nullopt)
    return *whole;
  if (picks_one)
    return from_value(walk, walk.element_of(Row{sequence.first, sequence.length, sequence.byte_stride}));
  if (holds_row_pointers(walk, sequence.first))
    return from_row_pointers(walk, sequence.first, sequence.length);
  if (const auto nested = walk.part == Part::Values ? as_nested_tensor(sequence) : std::nullopt)
    return *nested;
  const std::string description =
      fmt::format("a sequence of {} x {}", sequence.length, element->info().declared_name);
  if (holds_tensors && walk.subscripts.empty()) {
    return List{description, sequence.length,
                [sequence](std::int64_t index) { return sequence.item(index); }};
  }
  throw Error(ErrorKind::NotATensor, fmt::format("it is {}, not a tensor", description),
              holds_tensors ? "pick one element with [i]" : way_into(walk, innermost));
}

}  // namespace

Found from_value(Traversal& walk, const Value& value) {
  walk.type_name = value.info().declared_name;
  if (is_integer(value) && (walk.options.dtype != nullptr || walk.options.shape)) {
    return from_data(walk, value.program(), address_in(value), nullptr);
  }
  if (value.info().kind == TypeKind::Pointer && is_array_to_reshape(walk, value.type()->target())) {
    return from_data(walk, value.program(), value.pointee().address(), value.type()->target());
  }
  // As in C, an index of a pointer to rows picks a row.
  if (value.info().kind == TypeKind::Pointer && !walk.options.changes_layout() && !walk.subscripts.empty() &&
      fixed_array(value.type()->target())) {
    return walk.next_is_single_index()
               ? from_value(walk, walk.element_of(value))
               : from_data(walk, value.program(), value.pointee().address(), value.type()->target());
  }
  if (value.info().kind == TypeKind::Pointer && has_adapter(value.type()->target())) {
    if (const auto tensor = from_consecutive(walk, value.pointee())) return *tensor;
    refuse_index_in_doubt(walk, value.pointee());
  }
  const bool may_be_longer = is_open_end(value);
  if (may_be_longer &&
      (walk.options.shape || (!walk.subscripts.empty() && walk.subscripts.front()->symbol != ":")))
    return from_data(walk, value.home(), value.address(), value.type()->target());
  std::optional<Reading> reading = recognize(value, walk.part);
  if (auto* tensor = may_be_longer && reading ? std::get_if<Tensor>(&*reading) : nullptr)
    tensor->add_note("as the last member, it may be longer than it is declared; --shape reads on");
  if (const auto* pointer = reading ? std::get_if<Pointer>(&*reading) : nullptr;
      pointer != nullptr && looks_like_tensor(pointer->first.type())) {
    refuse_index_in_doubt(walk, pointer->first);
    return from_value(walk, pointer->first);
  }
  if (const auto inner = beyond_declared_type(walk, value, reading)) return from_value(walk, *inner);
  if (!reading && walk.part == Part::Values && looks_like_tensor(value.type()))
    reading = read_by_guess(value);
  // With --shape, an index is for the struct's own operator, which gives a pointer.
  if (!reading && walk.part == Part::Values && !(walk.options.shape && walk.next_is_single_index())) {
    if (const auto numbers = struct_as_tensor(value)) reading = *numbers;
  }
  if (!reading) {
    if (const auto element =
            walk.takes_numbers && walk.subscripts.empty() ? element_type_of(value.type()) : std::nullopt)
      return Tensor{{value.home(), value.address(), *element->dtype, {}}, element->doubt};
    if (walk.path.head->text.starts_with('$') && is_vector_register(value))
      return Tensor{
          {value.home(), value.address(), dtype_named("uint8"), {{value.info().byte_size.value_or(0), 1}}}};
    if (walk.next_is_single_index()) return from_value(walk, walk.element_of(value));
    throw unknown_type(walk, value);
  }
  if (const auto* tensor = std::get_if<Tensor>(&*reading))
    return tensor->items && walk.options.dtype != nullptr ? decoded_as_given(walk, *tensor->items) : *tensor;
  if (const auto* untyped = std::get_if<Untyped>(&*reading)) {
    if (walk.options.dtype == nullptr || walk.options.dtype->block != nullptr) throw Error(untyped->reason);
    return untyped->as(*walk.options.dtype);
  }
  if (const auto* list = std::get_if<List>(&*reading))
    return walk.subscripts.empty() ? *list : from_item(walk, *list, next_list_index(walk, *list));
  if (const auto* sequence = std::get_if<Sequence>(&*reading)) return from_sequence(walk, *sequence);

  const Value& first = std::get<Pointer>(*reading).first;
  const bool points_to_objects =
      first.info().kind == TypeKind::Pointer ||
      (first.info().kind == TypeKind::Record && has_adapter(first.type()) && !walk.options.shape);
  if (points_to_objects && walk.next_is_single_index())
    return from_value(walk, walk.element_of(Row{first, {}}));
  if (holds_row_pointers(walk, first)) return from_row_pointers(walk, first, std::nullopt);
  return from_data(walk, first.home(), first.address(), first.type());
}

Found from_item(Traversal& walk, const List& list, std::int64_t index) {
  Found found = from_value(walk, list.item(index));
  if (auto* tensor = std::get_if<Tensor>(&found); tensor != nullptr && list.note) {
    tensor->find_doubt = [=] {
      const std::string note = list.note(index);
      return Doubt{"", note.empty() && index < list.length ? list.remark : note};
    };
  }
  return found;
}

std::int64_t next_list_index(Traversal& walk, const List& list) {
  if (!walk.next_is_single_index()) {
    throw Error(ErrorKind::NotATensor, fmt::format("it is {}, which cannot be sliced", list.description),
                "pick one element with [i]");
  }
  const Expr& index = walk.next_subscript().last();
  if (list.names && index.text.starts_with('"')) return position_named(list, key_in(index.text));
  return checked_index(walk.evaluator.integer(index), list.length, list.description);
}

std::optional<Tensor> from_consecutive(Traversal& walk, const Value& first) {
  if (!walk.options.shape || first.info().kind != TypeKind::Record || !has_adapter(first.type()) ||
      (walk.options.element_strides && !walk.subscripts.empty()) ||
      std::ranges::count(*walk.options.shape, -1) != 0)
    return std::nullopt;
  std::optional<Reading> reading;
  attempt([&] { reading = recognize(first); });
  const auto* const one = reading ? std::get_if<Tensor>(&*reading) : nullptr;
  if (one == nullptr || !is_filled_by(first, one->view)) return std::nullopt;
  if (walk.options.dtype == nullptr && (one->dtype_doubt || !one->view.is_contiguous(Order::C)))
    return std::nullopt;
  const Dtype& dtype = walk.options.dtype != nullptr ? *walk.options.dtype : one->view.dtype();
  const TensorView whole =
      stored_view(first.home(), first.address(), dtype, axes_for(*walk.options.shape, walk.options, dtype));
  if (one->view.extent().contains(stored_extent(whole))) return std::nullopt;
  walk.options.dtype = &dtype;
  return from_data(walk, first.home(), first.address(), nullptr);
}

bool is_array_to_reshape(const Traversal& walk, const TypePtr& pointee) {
  return walk.options.shape && pointee->info().kind == TypeKind::Array;
}

}  // namespace tensorloupe
