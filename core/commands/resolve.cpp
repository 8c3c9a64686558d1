#include "core/commands/resolve.h"

#include <fmt/core.h>

#include <utility>

#include "core/adapters/arrays.h"
#include "core/commands/operand_parts.h"
#include "core/commands/python_operand.h"
#include "core/host/text.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

constexpr int kMaxViewNesting = 32;
constexpr std::size_t kMaxExpressionLength = 4096;
constexpr std::int64_t kMaxListLength = 1 << 16;

constexpr auto kViewOptions = std::to_array<Option>({
    {"shape", "M,N", "lengths, slowest axis first; -1 infers one of a known size"},
    {"dtype", "NAME", "the element type, such as float16, bf16 or u8"},
    {"strides", "LDA,1", "the step of each axis, in elements"},
    {"order", "C|F", "row-major (the default) or column-major"},
    {"grad", "", "the gradient of a graph node, instead of its value"},
});

// Where an operand leads.
using Found = std::variant<Tensor, List>;

bool is_integer(const Value& value) {
  return value.info().kind == TypeKind::Signed || value.info().kind == TypeKind::Unsigned;
}

Error no_element_type(const TypePtr& pointee) {
  const std::string as_memory = "give --dtype and --shape to read the memory there";
  if (!pointee) return {ErrorKind::NotATensor, "an address has no element type", as_memory};
  return {ErrorKind::NotATensor,
          fmt::format("it points to {}, which is no number or tensor", pointee->info().declared_name),
          pointee->info().kind == TypeKind::Pointer ? "pick one of those pointers with [i]" : as_memory};
}

// One operand on its way from text to a tensor. First the expression leads through objects, as C++ would;
// from the first tensor or bare pointer on, the remaining subscripts are NumPy's.
class Resolution {
 public:
  Resolution(const Operand& operand, const Session& session, Evaluator& evaluator, int nesting, Part part)
      : operand_(operand),
        session_(session),
        evaluator_(evaluator),
        nesting_(nesting),
        part_(operand.options.has("grad") ? Part::Gradient : part),
        expression_(parse_expression(operand.expression)),
        rest_(expression_.subscripts) {}

  Found run() {
    evaluator_.memory();
    options_ = evaluate_view_options(operand_.options, evaluator_);
    return with_rest_applied(find());
  }

  // Of a list that `run` gave.
  Found item(const List& list, std::int64_t index) const {
    Resolution fresh = *this;  // A pointer among the items uses up the options.
    return fresh.with_rest_applied(fresh.from_value(list.item(index)));
  }

  Heading opened(const Found& found) const {
    if (const auto* list = std::get_if<List>(&found)) {
      throw Error(ErrorKind::NotATensor, fmt::format("it is {}, not a tensor", list->description),
                  "pick one element with [i]");
    }
    const auto& tensor = std::get<Tensor>(found);
    if (tensor.dtype_doubt) throw Error(*tensor.dtype_doubt);
    try {
      const bool is_python = type_name_ == kPythonTypeName && !tensor.native.python_class.empty();
      return {operand_.expression, is_python ? tensor.native.python_class : type_name_,
              tensor.device,       tensor.view.opened(),
              tensor.native,       tensor.note};
    } catch (const Error& error) {
      throw error.knowing(signature(tensor.view));
    }
  }

 private:
  Found with_rest_applied(Found found) {
    auto* tensor = std::get_if<Tensor>(&found);
    if (tensor == nullptr) return found;
    if (!rest_.empty() || options_.changes_anything()) tensor->native = tensor->native.of_a_part();
    while (!rest_.empty()) tensor->view = apply_indices(tensor->view, next_indices());
    tensor->view = reinterpret(tensor->view, options_);
    if (options_.dtype != nullptr) tensor->dtype_doubt.reset();
    return found;
  }

  Postfix next_subscript() {
    const Postfix subscript = rest_.front();
    rest_ = rest_.subspan(1);
    text_so_far_ = subscript.so_far;
    return subscript;
  }
  std::vector<Index> next_indices() { return evaluate_indices(next_subscript().operand, evaluator_); }
  bool next_is_single_index() const { return !rest_.empty() && is_single_index(rest_.front().operand); }

  Found find() {
    if (expression_.head.starts_with('@')) return from_named_view();
    if (python_part(expression_.head)) return from_python();
    if (const auto address = parse_address(expression_.head)) {
      type_name_ = "address";
      return from_data(evaluator_.memory(), *address, nullptr);
    }
    text_so_far_ = expression_.path.empty() ? expression_.head : expression_.path.back().so_far;
    Value value = evaluator_.follow_path(expression_);
    if (expression_.prefix == '&') return from_address_of(value);
    if (expression_.prefix == '*') value = dereferenced(value);
    return from_value(value);
  }

  Found from_named_view() {
    const std::string_view name = expression_.head.substr(1);
    const auto found = session_.views.find(name);
    if (found == session_.views.end() || expression_.prefix != 0 || !expression_.path.empty()) {
      throw Error(ErrorKind::Usage,
                  found == session_.views.end() ? fmt::format("there is no view @{}", name)
                                                : "only subscripts apply to a view",
                  "tensor-view lists and defines views");
    }
    if (nesting_ == kMaxViewNesting) {
      throw Error(ErrorKind::Limit,
                  fmt::format("@{} refers to itself, or through more than {} views", name, kMaxViewNesting),
                  "give the new view another name");
    }
    Resolution inner(found->second, session_, evaluator_, nesting_ + 1, part_);
    const Found result = inner.run();
    type_name_ = inner.type_name_;
    const auto* list = std::get_if<List>(&result);
    return list != nullptr && !rest_.empty() ? inner.item(*list, next_list_index(*list)) : result;
  }

  Found from_python() {
    Value object = follow_python_path(expression_, evaluator_);
    while (!rest_.empty() && is_python_key(rest_.front()))
      object = python_step(object, next_subscript(), evaluator_);
    return from_value(object);
  }

  std::int64_t next_list_index(const List& list) {
    if (!next_is_single_index()) {
      throw Error(ErrorKind::NotATensor, fmt::format("it is {}, which cannot be sliced", list.description),
                  "pick one element with [i]");
    }
    return checked_index(evaluator_.integer(next_subscript().operand), list.length, list.description);
  }

  // `&v[8]` is a pointer to that element, as in C++.
  Found from_address_of(Value value) {
    if (has_adapter(value.type()) && !row_of(value)) return from_value(value);
    if (!next_is_single_index() && !value.home()->has_program_addresses()) {
      // It reached us as a copy, so only the debugger has its address.
      return from_value(evaluator_.ask_debugger(fmt::format("&{}", text_so_far_)));
    }
    while (next_is_single_index()) value = evaluator_.element(value, next_subscript());
    type_name_ = value.info().declared_name + " *";
    if (has_adapter(value.type()) && !is_array_to_reshape(value.type())) return from_value(value);
    return from_data(value.home(), value.address(), value.type());
  }

  // `*p[0, :]` means (*p)[0, :], and `*pointers[1]` means *(pointers[1]).
  Value dereferenced(Value value) {
    std::optional<Value> target = dereference(value);
    while (next_is_single_index() && !(target && has_adapter(target->type()))) {
      value = evaluator_.element(value, next_subscript());
      target = dereference(value);
      if (target) break;
    }
    return target ? *target : evaluator_.ask_debugger(fmt::format("*{}", text_so_far_));
  }

  // A parameter `float rows[][4]` is a pointer to its first row, and --shape tells how many there are.
  bool is_array_to_reshape(const TypePtr& pointee) const {
    return options_.shape && pointee->info().kind == TypeKind::Array;
  }

  Found from_value(const Value& value) {
    type_name_ = value.info().declared_name;
    if (is_integer(value) && (options_.dtype != nullptr || options_.shape)) {
      return from_data(value.program(),
                       {value.home()->read_unsigned(value.address(), value.info().byte_size.value_or(0))},
                       nullptr);
    }
    if (value.info().kind == TypeKind::Pointer && is_array_to_reshape(value.type()->target())) {
      return from_data(value.program(), value.pointee().address(), value.type()->target());
    }
    const std::optional<Reading> reading = recognize(value, part_);
    if (!reading) {
      if (next_is_single_index()) return from_value(evaluator_.element(value, next_subscript()));
      throw Error(ErrorKind::NotATensor, fmt::format("{} is not a tensor type that we know", type_name_),
                  "name a tensor inside it, or give a pointer with --shape");
    }
    if (const auto* tensor = std::get_if<Tensor>(&*reading)) return *tensor;
    if (const auto* untyped = std::get_if<Untyped>(&*reading)) {
      if (options_.dtype == nullptr) throw Error(untyped->reason);
      return untyped->as(*options_.dtype);
    }
    if (const auto* list = std::get_if<List>(&*reading))
      return rest_.empty() ? *list : from_value(list->item(next_list_index(*list)));
    if (const auto* sequence = std::get_if<Sequence>(&*reading)) return from_sequence(*sequence);

    const Value& first = std::get<Pointer>(*reading).first;
    const bool points_to_pointers = first.info().kind == TypeKind::Pointer;
    if (points_to_pointers && next_is_single_index())
      return from_value(evaluator_.element(Row{first, {}}, next_subscript()));
    return from_data(first.home(), first.address(), first.type());
  }

  Found from_sequence(const Sequence& sequence) {
    const TypePtr& element = sequence.first.type();
    const TypePtr innermost = innermost_type(element);
    const bool holds_tensors = has_adapter(innermost) || innermost->info().kind == TypeKind::Pointer;
    if (options_.dtype != nullptr && !holds_tensors && part_ == Part::Values)
      return as_raw_tensor(sequence, options_.dtype->bits != 0 ? dtype_named("uint8") : *options_.dtype);
    if (next_is_single_index())
      return from_value(evaluator_.element(Row{sequence.first, sequence.length}, next_subscript()));
    const std::string description =
        fmt::format("a sequence of {} x {}", sequence.length, element->info().declared_name);
    if (holds_tensors && rest_.empty()) {
      return List{description, sequence.length, [sequence](std::int64_t index) {
                    return sequence.first.part(sequence.first.type(), index * sequence.byte_stride);
                  }};
    }
    throw Error(ErrorKind::NotATensor, fmt::format("it is {}, not a tensor", description),
                holds_tensors ? "pick one element with [i]" : "give --dtype to read its bytes as numbers");
  }

  // On bare data the view options come first, and are then used up.
  Tensor from_data(const std::shared_ptr<Memory>& memory, Address address, const TypePtr& pointee) {
    if (part_ == Part::Gradient) throw no_gradient();
    ViewOptions options = std::exchange(options_, {});
    std::optional<ElementType> element = ElementType{options.dtype, std::nullopt};
    const bool has_rows = pointee && pointee->info().kind == TypeKind::Array;
    if (options.dtype == nullptr) element = pointee ? element_type_of(innermost_type(pointee)) : std::nullopt;
    if (!element) throw no_element_type(pointee);
    if (address.is_null()) throw null_pointer();

    std::vector<Index> indices;
    if (!rest_.empty()) indices = next_indices();
    if (!options.shape) {
      const std::optional<std::int64_t> length = has_rows ? std::nullopt : implied_length(indices);
      if (!length) {
        throw Error(ErrorKind::Usage, "a pointer has no shape, nor has an array of unknown length",
                    has_rows ? "give --shape" : "give --shape, or a slice with an end, such as [:100]");
      }
      options.shape = {*length};
    }
    const Dtype& dtype = *element->dtype;
    const Axes axes = axes_for(*options.shape, options, dtype);
    const TensorView whole = dtype.bits != 0 ? packed_view(memory, address, dtype, axes)
                                             : TensorView(memory, address, dtype, axes);
    return {apply_indices(whole, indices), element->doubt};
  }

  const Operand& operand_;
  const Session& session_;
  Evaluator& evaluator_;
  int nesting_;
  Part part_;
  Expression expression_;
  std::span<const Postfix> rest_;  // The subscripts that are still to be applied.
  std::string_view text_so_far_;
  ViewOptions options_;
  std::string type_name_;
};

}  // namespace

std::span<const Option> view_options() { return kViewOptions; }

void check_syntax(const Operand& operand) {
  for (const auto& text : {std::optional(operand.expression), operand.options.value("shape"),
                           operand.options.value("strides")}) {
    if (!text) continue;
    if (text->size() > kMaxExpressionLength) {
      throw Error(ErrorKind::Limit,
                  fmt::format("an expression is over the limit of {} characters", kMaxExpressionLength),
                  "shorten it");
    }
    refuse_side_effects(*text);
  }
  parse_expression(operand.expression);
  literal_view_options(operand.options);
}

Heading resolve(const Operand& operand, const Session& session, Evaluator& evaluator) {
  check_syntax(operand);
  Resolution resolution(operand, session, evaluator, 0, Part::Values);
  return resolution.opened(resolution.run());
}

bool resolve_each(const Operand& operand, const Session& session, Evaluator& evaluator,
                  const std::function<void(const Heading&)>& on_tensor,
                  const std::function<void(const Error&)>& on_empty) {
  check_syntax(operand);
  Resolution resolution(operand, session, evaluator, 0, Part::Values);
  const auto unless_empty = [&](const auto& find) -> std::optional<Found> {
    try {
      return find();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Empty) throw;
      on_empty(error);
      return std::nullopt;
    }
  };
  const std::optional<Found> whole = unless_empty([&] { return resolution.run(); });
  const List* list = whole ? std::get_if<List>(&*whole) : nullptr;
  if (list == nullptr) {
    if (whole) on_tensor(resolution.opened(*whole));
    return false;
  }
  if (list->length > kMaxListLength) {
    throw Error(ErrorKind::Limit,
                fmt::format("it is {}, over the limit of {}", list->description, kMaxListLength),
                "pick one element with [i]");
  }
  for (std::int64_t i = 0; i < list->length; ++i) {
    if (const auto item = unless_empty([&] { return resolution.item(*list, i); }))
      on_tensor(resolution.opened(*item));
  }
  return true;
}

}  // namespace tensorloupe
