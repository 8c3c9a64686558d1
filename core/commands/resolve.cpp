#include "core/commands/resolve.h"

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "core/adapters/arrays.h"
#include "core/commands/operand_parts.h"
#include "core/host/text.h"

namespace tensorloupe {
namespace {

constexpr int kMaxViewNesting = 32;
constexpr std::size_t kMaxExpressionLength = 4096;

constexpr auto kViewOptions = std::to_array<Option>({
    {"shape", "M,N", "lengths, slowest axis first; -1 infers one of a known size"},
    {"dtype", "NAME", "the element type, such as float16, bf16 or u8"},
    {"strides", "LDA,1", "the step of each axis, in elements"},
    {"order", "C|F", "row-major (the default) or column-major"},
});

std::optional<Address> parse_address(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(is_hex ? 2 : 0);
  Address address;
  const auto [stop, failure] =
      std::from_chars(text.data(), text.data() + text.size(), address.value, is_hex ? 16 : 10);
  return failure == std::errc() && stop == text.data() + text.size() ? std::optional(address) : std::nullopt;
}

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
  Resolution(const Operand& operand, const Session& session, Evaluator& evaluator, int nesting)
      : operand_(operand),
        session_(session),
        evaluator_(evaluator),
        nesting_(nesting),
        expression_(parse_expression(operand.expression)),
        rest_(expression_.subscripts) {}

  Tensor run() {
    evaluator_.memory();
    options_ = evaluate_view_options(operand_.options, evaluator_);
    Tensor tensor = find_tensor();
    while (!rest_.empty()) tensor.view = apply_indices(tensor.view, next_indices());
    tensor.view = reinterpret(tensor.view, options_);
    if (options_.dtype != nullptr) tensor.dtype_doubt.reset();
    return tensor;
  }

  const std::string& type_name() const { return type_name_; }

 private:
  Postfix next_subscript() {
    const Postfix subscript = rest_.front();
    rest_ = rest_.subspan(1);
    text_so_far_ = subscript.so_far;
    return subscript;
  }
  std::vector<Index> next_indices() { return evaluate_indices(next_subscript().operand, evaluator_); }
  bool next_is_single_index() const { return !rest_.empty() && is_single_index(rest_.front().operand); }

  Tensor find_tensor() {
    if (expression_.head.starts_with('@')) return from_named_view();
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

  Tensor from_named_view() {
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
    Resolution inner(found->second, session_, evaluator_, nesting_ + 1);
    Tensor tensor = inner.run();
    type_name_ = inner.type_name_;
    return tensor;
  }

  // `&v[8]` is a pointer to that element, as in C++.
  Tensor from_address_of(Value value) {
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

  Tensor from_value(const Value& value) {
    type_name_ = value.info().declared_name;
    if (is_integer(value) && (options_.dtype != nullptr || options_.shape)) {
      return from_data(value.program(),
                       {value.home()->read_unsigned(value.address(), value.info().byte_size.value_or(0))},
                       nullptr);
    }
    if (value.info().kind == TypeKind::Pointer && is_array_to_reshape(value.type()->target())) {
      return from_data(value.program(), value.pointee().address(), value.type()->target());
    }
    const std::optional<Reading> reading = recognize(value);
    if (!reading) {
      if (next_is_single_index()) return from_value(evaluator_.element(value, next_subscript()));
      throw Error(ErrorKind::NotATensor, fmt::format("{} is not a tensor type that we know", type_name_),
                  "name a tensor inside it, or give a pointer with --shape");
    }
    if (const auto* tensor = std::get_if<Tensor>(&*reading)) return *tensor;
    if (const auto* sequence = std::get_if<Sequence>(&*reading)) return from_sequence(*sequence);

    const Value& first = std::get<Pointer>(*reading).first;
    const bool points_to_pointers = first.info().kind == TypeKind::Pointer;
    if (points_to_pointers && next_is_single_index())
      return from_value(evaluator_.element(Row{first, {}}, next_subscript()));
    return from_data(first.home(), first.address(), first.type());
  }

  Tensor from_sequence(const Sequence& sequence) {
    const TypePtr& element = sequence.first.type();
    const TypePtr innermost = innermost_type(element);
    const bool holds_tensors = has_adapter(innermost) || innermost->info().kind == TypeKind::Pointer;
    if (options_.dtype != nullptr && !holds_tensors) return as_raw_tensor(sequence, *options_.dtype);
    if (next_is_single_index())
      return from_value(evaluator_.element(Row{sequence.first, sequence.length}, next_subscript()));
    throw Error(ErrorKind::NotATensor,
                fmt::format("it is a sequence of {} x {}, not a tensor", sequence.length,
                            element->info().declared_name),
                holds_tensors ? "pick one element with [i]" : "give --dtype to read its bytes as numbers");
  }

  // On bare data the view options come first, and are then used up.
  Tensor from_data(const std::shared_ptr<Memory>& memory, Address address, const TypePtr& pointee) {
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
    const TensorView whole(memory, address, *element->dtype,
                           axes_for(*options.shape, options, *element->dtype));
    return {apply_indices(whole, indices), element->doubt};
  }

  const Operand& operand_;
  const Session& session_;
  Evaluator& evaluator_;
  int nesting_;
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
  Resolution resolution(operand, session, evaluator, 0);
  const Tensor tensor = resolution.run();
  if (tensor.dtype_doubt) throw Error(*tensor.dtype_doubt);
  try {
    return {operand.expression, resolution.type_name(), tensor.device, tensor.view.opened()};
  } catch (const Error& error) {
    throw error.knowing(signature(tensor.view));
  }
}

}  // namespace tensorloupe
