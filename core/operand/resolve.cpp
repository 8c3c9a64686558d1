#include "core/operand/resolve.h"

#include <fmt/core.h>

#include <utility>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/checked_tensor.h"
#include "core/adapters/kit/nested.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/own_types/guess.h"
#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/operand/c_meaning.h"
#include "core/operand/file_operand.h"
#include "core/operand/formula_result.h"
#include "core/operand/list_names.h"
#include "core/operand/members.h"
#include "core/operand/operand_parts.h"
#include "core/operand/python_operand.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

constexpr int kMaxViewNesting = 32;
constexpr std::int64_t kMaxFormulaParts = 256;
constexpr std::int64_t kMaxListLength = 1 << 16;

// Where an operand leads.
using Found = std::variant<Tensor, List>;

bool is_integer(const Value& value) {
  return value.info().kind == TypeKind::Signed || value.info().kind == TypeKind::Unsigned;
}

// GDB gives a SIMD register as a union of every way to read it.
bool is_vector_register(const Value& value) {
  const std::vector<Member>& members = value.type()->members();
  return value.home() != value.program() && members.size() > 1 &&
         std::ranges::all_of(members, [](const Member& member) { return member.byte_offset == 0; });
}

// "$", "$$" or "$3".
bool is_history(std::string_view head) {
  return head.starts_with('$') && head.find_first_not_of("$0123456789") == std::string_view::npos;
}

// Numbers and nothing else, like an Eigen::Vector3d: consecutive ones make one larger array.
bool is_filled_by(const Value& object, const TensorView& view) {
  return view.memory() == object.home() && view.is_dense() && view.address() == object.address() &&
         view.byte_count() == object.info().byte_size;
}

void note_if_not_recorded(const Value& object, Tensor& tensor) {
  const Range own{object.address(), object.info().byte_size.value_or(0)};
  if (object.info().kind == TypeKind::Record && !own.contains(stored_extent(tensor.view)))
    tensor.add_note("the debugger recorded only the object, so these are the values that it points to now");
}

Error no_element_type(const TypePtr& pointee) {
  const std::string as_memory = "give --dtype and --shape to read the memory there";
  if (!pointee) return {ErrorKind::NotATensor, "an address has no element type", as_memory};
  return {ErrorKind::NotATensor,
          fmt::format("it points to {}, which is no number or tensor", pointee->info().declared_name),
          pointee->info().kind == TypeKind::Pointer ? "pick one of those pointers with [i]" : as_memory};
}

// For `float rows[][4]`: as many rows as the first index reaches.
Shape shape_of_rows(const TypePtr& row, const std::vector<Index>& indices, const Dtype& dtype) {
  const std::optional<std::int64_t> count =
      indices.empty() ? std::nullopt : implied_length({indices.front()});
  Shape shape{count.value_or(0)};
  TypePtr element = row;
  while (const std::optional<FixedArray> level = fixed_array(element)) {
    shape.push_back(level->length);
    element = level->element;
  }
  const bool fits = element->info().kind != TypeKind::Array && element->info().byte_size == dtype.byte_size &&
                    dtype.bits == 0 && dtype.block == nullptr;
  if (count && fits) return shape;
  throw Error(ErrorKind::Usage, "a pointer to rows has no shape, nor has an array of unknown length",
              fits ? "give --shape, or a slice of rows with an end, such as [:3]" : "give --shape");
}

Error not_for_results(std::string_view option) {
  return {ErrorKind::Usage, fmt::format("{} does not apply to the result of an expression", option),
          fmt::format("give it to one operand, as in view(t, {}=...){}", option,
                      option == "dtype" ? ", or convert with astype" : "")};
}

// It has no bytes that could be read in another way.
TensorView reshaped_result(const TensorView& view, const ViewOptions& options) {
  if (options.dtype != nullptr || options.element_strides || options.order)
    throw not_for_results(options.dtype != nullptr ? "dtype" : options.order ? "order" : "strides");
  return options.shape ? compute::reshape(view, *options.shape) : view;
}

// One operand on its way from text to a tensor. First the expression leads through objects, as C++ would;
// from the first tensor or bare pointer on, the remaining subscripts are NumPy's.
class Resolution {
 public:
  Resolution(const Operand& operand, const OpenContext& context, Pairing pairing = {}, int nesting = 0,
             Part part = Part::Values)
      : operand_(operand),
        context_(context),
        evaluator_(context.evaluator),
        pairing_(pairing),
        nesting_(nesting),
        part_(operand.options().grad ? Part::Gradient : part),
        expression_(operand.tree()),
        rest_(expression_.subscripts) {}

  Found run() {
    if (operand_.formula() == nullptr) return run_with_advice("");
    // A path or an attribute may look like a formula.
    std::optional<Error> as_name;
    if (expression_.source == Expression::Source::File ||
        (expression_.source == Expression::Source::Python && expression_.is_plain)) {
      try {
        return run_plain();
      } catch (const Error& error) {
        as_name = error;
        rest_ = expression_.subscripts;
      }
    }
    try {
      const Plan plan = plan_of(operand_, context_);
      return plan.root ? run_formula(*plan.root) : run_with_advice(plan.advice);
    } catch (const Error& error) {
      if (!as_name || error.kind() != ErrorKind::NoProcess || as_name->kind() == error.kind()) throw;
      throw Error(as_name->kind(), as_name->cause(),
                  as_name->way_out() + "; as an expression, it needs a process");
    }
  }

  // Of a list that `run` gave.
  Found item(const List& list, std::int64_t index) const {
    Resolution fresh = *this;  // A pointer among the items uses up the options.
    return fresh.with_rest_applied(view_ ? view_->item(list, index) : fresh.from_item(list, index));
  }

  enum class Doubts : std::uint8_t { Searched, OnlyQuick };

  ResolvedTensor opened(const Found& found, Doubts doubts = Doubts::Searched,
                        bool may_be_partial = false) const {
    if (const auto* list = std::get_if<List>(&found)) {
      throw Error(ErrorKind::NotATensor, fmt::format("it is {}, not a tensor", list->description),
                  "pick one element with [i]");
    }
    const auto& tensor = std::get<Tensor>(found);
    const bool is_python = type_name_ == kPythonTypeName && !tensor.annotations.python_class.empty();
    ResolvedTensor resolved =
        open_tensor(operand_.text(), is_python ? tensor.annotations.python_class : type_name_,
                    doubts == Doubts::Searched ? with_doubt(tensor) : tensor, may_be_partial);
    resolved.is_in_program = is_in_program_;
    return resolved;
  }

  bool is_bare() const { return is_bare_; }
  bool has_spared_options() const { return has_spared_options_; }

 private:
  Found run_plain() {
    if (expression_.source != Expression::Source::File && expression_.source != Expression::Source::Named)
      evaluator_.memory();
    if (expression_.source == Expression::Source::Python && is_at_finding())
      evaluator_.reach_all_python_frames();
    const Evaluator::InPython names(evaluator_, expression_.source == Expression::Source::Python);
    options_ = evaluate_view_options(operand_, evaluator_);
    return with_rest_applied(find());
  }

  Found run_with_advice(const std::string& advice) {
    if (operand_.formula() != nullptr) operand_.without_formula();
    try {
      Found found = run_plain();
      if (auto* tensor = std::get_if<Tensor>(&found)) tensor->add_note(advice);
      return found;
    } catch (const Error& error) {
      if (!advice.empty()) throw Error(error.kind(), error.cause(), advice);
      const std::string more =
          error.kind() == ErrorKind::Evaluation ? advice_on_formulas(operand_.text()) : "";
      if (more.empty()) throw;
      throw Error(error.kind(), error.cause(), error.way_out() + "; " + more);
    }
  }

  // A view may be a formula of views.
  void count_parts(const Formula& formula) {
    if (!formula_parts_) formula_parts_ = std::make_shared<std::int64_t>();
    formula.each([&](const Formula& /*part*/) { ++*formula_parts_; });
    if (*formula_parts_ <= kMaxFormulaParts) return;
    throw Error(ErrorKind::Limit,
                fmt::format("an expression has more than {} operands and operators, with those of its views",
                            kMaxFormulaParts),
                "save a part of it with tensor-save");
  }

  Found run_formula(const Step& root) {
    count_parts(*operand_.formula());
    const OperandOptions& options = operand_.options();
    if (part_ == Part::Gradient || options.as) throw not_for_results(options.as ? "as" : "grad");
    const ResolvedTensor result = result_of(root, operand_, context_, [&](const Operand& leaf) {
      Resolution inner(leaf, context_, {}, nesting_);
      inner.formula_parts_ = formula_parts_;
      inner.takes_numbers_ = true;
      return inner.opened(inner.run());
    });
    type_name_ = result.type_name;
    is_in_program_ = result.is_in_program;
    Tensor tensor{
        .view = result.view, .device = result.device, .annotations = result.annotations, .note = result.note};
    has_spared_options_ =
        pairing_.may_spare_options && (options.shape || options.dtype || options.strides || options.order);
    if (has_spared_options_ || pairing_.first != nullptr) return tensor;
    rest_ = {};
    options_ = evaluate_view_options(operand_, evaluator_);
    return with_rest_applied(tensor);
  }

  Found with_rest_applied(Found found) {
    auto* tensor = std::get_if<Tensor>(&found);
    if (tensor == nullptr) return found;
    if (!rest_.empty() || options_.changes_anything()) tensor->annotations.details_of_whole.reset();
    while (!rest_.empty()) tensor->view = apply_indices(tensor->view, next_indices());
    if (pairing_.first != nullptr) options_ = {.dtype = tensor->dtype_doubt ? options_.dtype : nullptr};
    if (pairing_.may_spare_options && options_.shape == tensor->view.shape() && !options_.element_strides &&
        !options_.order) {
      const bool has_same_width =
          options_.dtype != nullptr && options_.dtype->byte_size == tensor->view.dtype().byte_size;
      options_ = {.dtype = has_same_width ? options_.dtype : nullptr};
      has_spared_options_ = true;
    }
    tensor->view = tensor->annotations.operands.empty() ? reinterpret(tensor->view, options_)
                                                        : reshaped_result(tensor->view, options_);
    if (options_.dtype != nullptr) tensor->dtype_doubt.reset();
    return found;
  }

  Postfix next_subscript() {
    const Postfix subscript = rest_.front();
    rest_ = rest_.subspan(1);
    text_so_far_ = subscript.so_far;
    return subscript;
  }
  std::vector<Index> next_indices() { return evaluate_indices(next_subscript(), evaluator_); }
  bool next_is_single_index() const { return !rest_.empty() && rest_.front().is_single_index(); }

  Found find() {
    if (expression_.source == Expression::Source::Named) return from_named_view();
    if (expression_.source == Expression::Source::File) return from_file();
    if (expression_.source == Expression::Source::Python) return from_python();
    if (const auto address = parse_address(expression_.head)) {
      if (const auto type = operand_.options().as)
        return from_value(object_at(evaluator_.scope(), *address, *type));
      type_name_ = "address";
      return from_data(evaluator_.memory(), *address, nullptr);
    }
    const Expression bound = with_subscripts_bound(expression_, context_);
    rest_ = rest_.last(bound.subscripts.size());
    text_so_far_ = bound.path.empty() ? bound.head : bound.path.back().so_far;
    const Evaluator::End end = evaluator_.follow_to_end(bound);
    const bool is_as_in_c = end.member && (expression_.prefix != 0 || operand_.options().as);
    Value value = is_as_in_c ? *end.member : end.value();
    if (expression_.prefix == '&' && !operand_.options().as) return from_address_of(value);
    if (expression_.prefix == '*') value = dereferenced(value);
    if (expression_.prefix == 0 && is_address_in_parentheses(text_so_far_) && next_is_single_index() &&
        value.info().kind == TypeKind::Pointer && has_adapter(value.type()->target()) && !options_.shape)
      value = evaluator_.element(value, next_subscript());
    if (const auto type = operand_.options().as) value = object_as(value, *type, expression_.prefix == '&');
    Found found = from_value(value);
    if (auto* tensor = std::get_if<Tensor>(&found); tensor != nullptr && is_history(expression_.head))
      note_if_not_recorded(value, *tensor);
    return found;
  }

  Found from_item(const List& list, std::int64_t index) {
    Found found = from_value(list.item(index));
    if (auto* tensor = std::get_if<Tensor>(&found); tensor != nullptr && list.note) {
      tensor->find_doubt = [=] {
        const std::string note = list.note(index);
        return Doubt{"", note.empty() && index < list.length ? list.remark : note};
      };
    }
    return found;
  }

  bool is_at_finding() const {
    return context_.names.stop_names && context_.names.stop_names->hold(context_.debugger);
  }

  Found from_stop_name(const StopNames::Named& named) {
    if (part_ == Part::Gradient) throw no_gradient();
    Tensor tensor = named.open(evaluator_.scope());
    type_name_ = named.type_name;
    is_in_program_ =
        tensor.view.encoding() != Encoding::Plain || tensor.view.memory()->has_program_addresses();
    return tensor;
  }

  Found from_named_view() {
    const std::string_view name = expression_.head.substr(1);
    const NamedTensors& names = context_.names;
    const auto found = names.views.find(name);
    const auto snapshot = names.snapshots.find(name);
    const bool is_stop_name = names.stop_names && names.stop_names->tensors.contains(name);
    const bool is_known =
        found != names.views.end() || snapshot != names.snapshots.end() || (is_stop_name && is_at_finding());
    if (is_stop_name && !is_known) {
      throw Error(ErrorKind::Freed, fmt::format("the program has gone on since tensor-hunt named @{}", name),
                  "tensor-hunt --last has its statistics; at a finding, tensor-save keeps a copy");
    }
    if (!is_known || expression_.prefix != 0 || !expression_.path.empty()) {
      throw Error(ErrorKind::Usage,
                  is_known ? "only subscripts apply to a view"
                           : fmt::format("there is no view @{}, nor a snapshot", name),
                  "tensor-view lists and defines views");
    }
    if (is_stop_name && is_at_finding()) return from_stop_name(names.stop_names->tensors.find(name)->second);
    if (snapshot != names.snapshots.end()) {
      const ResolvedTensor& saved = snapshot->second;
      return outside_program(
          {.view = saved.view, .device = saved.device, .annotations = saved.annotations, .note = saved.note},
          "snapshot");
    }
    if (nesting_ == kMaxViewNesting) {
      throw Error(ErrorKind::Limit,
                  fmt::format("@{} refers to itself, or through more than {} views", name, kMaxViewNesting),
                  "give the new view another name");
    }
    const auto inner = std::make_shared<Resolution>(found->second, context_, Pairing{}, nesting_ + 1, part_);
    inner->formula_parts_ = formula_parts_;
    Found result = inner->run();
    type_name_ = inner->type_name_;
    is_in_program_ = inner->is_in_program_;
    const auto* list = std::get_if<List>(&result);
    if (list != nullptr && !rest_.empty()) return inner->item(*list, next_list_index(*list));
    if (list != nullptr) view_ = inner;
    return result;
  }

  Tensor outside_program(Tensor tensor, std::string type_name) {
    if (part_ == Part::Gradient) throw no_gradient();
    type_name_ = std::move(type_name);
    is_in_program_ = false;
    return tensor;
  }

  Found from_file() {
    context_.on_file(location_of(expression_.head).path);
    Job job = context_.job();
    const FileTensor file = open_file_operand(expression_.head, operand_.format(), options_,
                                              rest_.empty() ? pairing_.first : nullptr, job);
    is_bare_ = file.is_raw;
    if (is_bare_) options_ = {};
    return outside_program(file.tensor, file.type_name);
  }

  Found from_python() {
    const PythonPlace place = follow_python_path(expression_, evaluator_);
    Value object = place.object;
    if (place.is_gradient) part_ = Part::Gradient;
    while (!rest_.empty() && takes_python_subscript(object, rest_.front()))
      object = python_step(object, next_subscript(), evaluator_);
    if (const auto number = takes_numbers_ ? python::number(object.scope(), object.address()) : std::nullopt)
      return Tensor{compute::constant(*number)};
    Found found = from_value(object);
    if (auto* tensor = std::get_if<Tensor>(&found); tensor != nullptr) tensor->add_note(place.note);
    return found;
  }

  std::int64_t next_list_index(const List& list) {
    if (!next_is_single_index()) {
      throw Error(ErrorKind::NotATensor, fmt::format("it is {}, which cannot be sliced", list.description),
                  "pick one element with [i]");
    }
    const std::string index(trim(next_subscript().operand));
    if (list.names && index.starts_with('"')) return position_named(list, key_in(index));
    return checked_index(evaluator_.integer(index), list.length, list.description);
  }

  // `&v[8]` is a pointer to that element, as in C++.
  Found from_address_of(Value value) {
    const auto is_library_object = [&] { return has_adapter(value.type()) && !row_of(value); };
    if (is_library_object()) return from_address_in(value);
    if (!next_is_single_index() && !value.home()->has_program_addresses()) {
      // It reached us as a copy, so only the debugger has its address.
      return from_value(evaluator_.ask_debugger(fmt::format("&{}", text_so_far_)));
    }
    const std::shared_ptr<Memory> home = value.home();
    while (next_is_single_index()) {
      value = evaluator_.element(value, next_subscript());
      if (next_is_single_index() && is_library_object()) return from_address_in(value);
    }
    if (value.home() != home && !value.home()->has_program_addresses())
      return from_value(evaluator_.ask_debugger(fmt::format("&{}", text_so_far_)));
    type_name_ = value.info().declared_name + " *";
    if (const auto tensor = from_consecutive(value)) return *tensor;
    if (has_adapter(value.type()) && !is_array_to_reshape(value.type())) return from_value(value);
    return from_data(value.home(), value.address(), value.type());
  }

  // Of a library's object, or of an element of its vector.
  Found from_address_in(const Value& object) {
    const bool reads_on = next_is_single_index() && (options_.shape || rest_.size() > 1);
    const std::optional<Reading> reading = reads_on ? recognize(object, part_) : std::nullopt;
    const auto* const vector = reading ? std::get_if<Tensor>(&*reading) : nullptr;
    if (vector == nullptr || vector->view.rank() != 1 || vector->view.memory() != object.home() ||
        vector->is_on_gpu || (vector->dtype_doubt && options_.dtype == nullptr))
      return from_value(object);
    type_name_ = object.info().declared_name;
    const TensorView first = apply_indices(vector->view, next_indices());
    if (options_.dtype == nullptr) options_.dtype = &first.dtype();
    return from_data(first.memory(), first.address(), nullptr);
  }

  // `*pointers[1]` means *(pointers[1]). What is not C++, such as `*p[0, :]`, means (*p)[0, :].
  Value dereferenced(Value value) {
    const auto leads_to_tensor = [&] {
      const std::optional<Value> target = dereference(value);
      return target && has_adapter(target->type());
    };
    const auto indices =
        static_cast<std::size_t>(std::ranges::find_if_not(rest_, &Postfix::is_single_index) - rest_.begin());
    const bool is_c =
        can_dereference(value.type(), indices) && (indices == rest_.size() || !leads_to_tensor());
    if (next_is_single_index() && (is_c || !leads_to_tensor())) {
      for (std::size_t left = indices; left > 0; --left) {
        value = evaluator_.element(value, next_subscript());
        if (left > 1 && !can_dereference(value.type(), left - 1) && dereference(value)) break;
      }
    }
    if (value.info().kind == TypeKind::Array) return value.part(value.type()->target(), 0);
    const std::optional<Value> target = dereference(value);
    return target ? *target : evaluator_.ask_debugger(fmt::format("*{}", text_so_far_));
  }

  // Behind a pointer to small vectors, --shape may reach over many of them.
  std::optional<Tensor> from_consecutive(const Value& first) {
    if (!options_.shape || first.info().kind != TypeKind::Record || !has_adapter(first.type()) ||
        (options_.element_strides && !rest_.empty()) || std::ranges::count(*options_.shape, -1) != 0)
      return std::nullopt;
    std::optional<Reading> reading;
    attempt([&] { reading = recognize(first); });
    const auto* const one = reading ? std::get_if<Tensor>(&*reading) : nullptr;
    if (one == nullptr || !is_filled_by(first, one->view)) return std::nullopt;
    if (options_.dtype == nullptr && (one->dtype_doubt || !one->view.is_contiguous(Order::C)))
      return std::nullopt;
    const Dtype& dtype = options_.dtype != nullptr ? *options_.dtype : one->view.dtype();
    const TensorView whole =
        stored_view(first.home(), first.address(), dtype, axes_for(*options_.shape, options_, dtype));
    if (one->view.extent().contains(stored_extent(whole))) return std::nullopt;
    options_.dtype = &dtype;
    return from_data(first.home(), first.address(), nullptr);
  }

  // A parameter `float rows[][4]` is a pointer to its first row, and --shape tells how many there are.
  bool is_array_to_reshape(const TypePtr& pointee) const {
    return options_.shape && pointee->info().kind == TypeKind::Array;
  }

  // A part of a map or the like that is behind a pointer; or the whole of a base, where that is a tensor.
  std::optional<Value> beyond_declared_type(const Value& value, const std::optional<Reading>& reading) {
    const auto* const pointer = reading ? std::get_if<Pointer>(&*reading) : nullptr;
    if (reading && (pointer == nullptr || pointer->first.info().kind != TypeKind::Record))
      return std::nullopt;
    const Value object = seen_through(value);
    if (next_is_single_index() && parts_of(object)) return evaluator_.element(value, next_subscript());
    if (reading && options_.dtype != nullptr && options_.shape) return std::nullopt;
    if (looks_like_tensor(object.type()))
      return object.type() == value.type() ? std::nullopt : std::optional(object);
    const std::optional<Value> whole = at_dynamic_type(object);
    return whole && (has_adapter(whole->type()) || looks_like_tensor(whole->type())) ? whole : std::nullopt;
  }

  // An index of a pointer to a tensor is NumPy's, unless C++ could mean another object by it.
  void refuse_index_in_doubt(const Value& pointee) const {
    if (!next_is_single_index() || !may_start_an_array(pointee)) return;
    throw Error(ErrorKind::Usage,
                fmt::format("{} may point to several objects, so the index could pick one of them, or a part "
                            "of the first",
                            text_so_far_),
                fmt::format("write (*{0})[{1}] for the part, or ({0}[{1}]) for what C++ means", text_so_far_,
                            rest_.front().operand));
  }

  Found from_value(const Value& value) {
    type_name_ = value.info().declared_name;
    if (is_integer(value) && (options_.dtype != nullptr || options_.shape)) {
      return from_data(value.program(), address_in(value), nullptr);
    }
    if (value.info().kind == TypeKind::Pointer && is_array_to_reshape(value.type()->target())) {
      return from_data(value.program(), value.pointee().address(), value.type()->target());
    }
    // As in C, an index of a pointer to rows picks a row.
    if (value.info().kind == TypeKind::Pointer && !options_.changes_layout() && !rest_.empty() &&
        fixed_array(value.type()->target())) {
      return next_is_single_index()
                 ? from_value(evaluator_.element(value, next_subscript()))
                 : from_data(value.program(), value.pointee().address(), value.type()->target());
    }
    if (value.info().kind == TypeKind::Pointer && has_adapter(value.type()->target())) {
      if (const auto tensor = from_consecutive(value.pointee())) return *tensor;
      refuse_index_in_doubt(value.pointee());
    }
    std::optional<Reading> reading = recognize(value, part_);
    if (const auto* pointer = reading ? std::get_if<Pointer>(&*reading) : nullptr;
        pointer != nullptr && looks_like_tensor(pointer->first.type())) {
      refuse_index_in_doubt(pointer->first);
      return from_value(pointer->first);
    }
    if (const auto inner = beyond_declared_type(value, reading)) return from_value(*inner);
    if (!reading && part_ == Part::Values && looks_like_tensor(value.type())) reading = read_by_guess(value);
    if (!reading) {
      if (const auto element = takes_numbers_ && rest_.empty() ? element_type_of(value.type()) : std::nullopt)
        return Tensor{{value.home(), value.address(), *element->dtype, {}}, element->doubt};
      if (expression_.head.starts_with('$') && is_vector_register(value))
        return Tensor{
            {value.home(), value.address(), dtype_named("uint8"), {{value.info().byte_size.value_or(0), 1}}}};
      if (next_is_single_index()) return from_value(evaluator_.element(value, next_subscript()));
      throw Error(
          ErrorKind::NotATensor, fmt::format("{} is not a tensor type that we know", type_name_),
          "name a tensor inside it, give a pointer with --shape, or describe it for tensor-config types");
    }
    if (const auto* tensor = std::get_if<Tensor>(&*reading)) return *tensor;
    if (const auto* untyped = std::get_if<Untyped>(&*reading)) {
      if (options_.dtype == nullptr || options_.dtype->block != nullptr) throw Error(untyped->reason);
      return untyped->as(*options_.dtype);
    }
    if (const auto* list = std::get_if<List>(&*reading))
      return rest_.empty() ? *list : from_item(*list, next_list_index(*list));
    if (const auto* sequence = std::get_if<Sequence>(&*reading)) return from_sequence(*sequence);

    const Value& first = std::get<Pointer>(*reading).first;
    const bool points_to_objects =
        first.info().kind == TypeKind::Pointer ||
        (first.info().kind == TypeKind::Record && has_adapter(first.type()) && !options_.shape);
    if (points_to_objects && next_is_single_index())
      return from_value(evaluator_.element(Row{first, {}}, next_subscript()));
    if (holds_row_pointers(first)) return from_row_pointers(first, std::nullopt);
    return from_data(first.home(), first.address(), first.type());
  }

  bool holds_row_pointers(const Value& first) const {
    TypePtr end;
    const std::int64_t depth = pointer_depth(first.type(), &end);
    return depth != 0 && options_.shape && std::ssize(*options_.shape) > depth && !has_adapter(end);
  }

  Tensor from_row_pointers(const Value& first, std::optional<std::int64_t> row_count) {
    is_bare_ = true;
    const ViewOptions options = std::exchange(options_, {});
    TypePtr end;
    pointer_depth(first.type(), &end);
    const std::optional<ElementType> element =
        options.dtype != nullptr ? ElementType{options.dtype, std::nullopt} : element_type_of(end);
    if (!element) throw no_element_type(end);
    if (options.element_strides || options.order || element->dtype->bits != 0 ||
        element->dtype->block != nullptr)
      throw Error(ErrorKind::Usage, "rows behind pointers take only --shape and a plain --dtype",
                  "pick one row with [i]");
    const Shape shape = shape_of(axes_for(options.shape.value_or(Shape{}), options, *element->dtype));
    if (row_count && shape.front() > *row_count)
      throw Error(ErrorKind::Usage, fmt::format("it has only {} rows", *row_count), "check the shape");
    return {behind_row_pointers(first, *element->dtype, shape), element->doubt};
  }

  Found from_sequence(const Sequence& sequence) {
    const TypePtr& element = sequence.first.type();
    const TypePtr innermost = innermost_type(element);
    const bool holds_tensors =
        has_adapter(innermost) || innermost->info().kind == TypeKind::Pointer || looks_like_tensor(innermost);
    if (options_.dtype != nullptr && !holds_tensors && part_ == Part::Values) {
      const bool takes_bytes = options_.dtype->bits != 0 || options_.dtype->block != nullptr;
      const Dtype& dtype = takes_bytes ? dtype_named("uint8") : *options_.dtype;
      return as_raw_tensor(sequence.first, {{sequence.length, sequence.byte_stride}}, dtype,
                           takes_bytes || options_.changes_layout() ? Padding::Keep : Padding::Skip);
    }
    if (next_is_single_index())
      return from_value(evaluator_.element(Row{sequence.first, sequence.length}, next_subscript()));
    if (holds_row_pointers(sequence.first)) return from_row_pointers(sequence.first, sequence.length);
    if (const auto nested = part_ == Part::Values ? as_nested_tensor(sequence) : std::nullopt) return *nested;
    const std::string description =
        fmt::format("a sequence of {} x {}", sequence.length, element->info().declared_name);
    if (holds_tensors && rest_.empty()) {
      return List{description, sequence.length,
                  [sequence](std::int64_t index) { return sequence.item(index); }};
    }
    throw Error(ErrorKind::NotATensor, fmt::format("it is {}, not a tensor", description),
                holds_tensors ? "pick one element with [i]" : "give --dtype to read its bytes as numbers");
  }

  // On bare data the view options come first, and are then used up.
  Tensor from_data(const std::shared_ptr<Memory>& memory, Address address, const TypePtr& pointee) {
    if (part_ == Part::Gradient) throw no_gradient();
    is_bare_ = true;
    ViewOptions options = std::exchange(options_, {});
    std::optional<ElementType> element = ElementType{options.dtype, std::nullopt};
    const bool has_rows = pointee && (pointee->info().kind == TypeKind::Array || fixed_array(pointee));
    if (options.dtype == nullptr) element = pointee ? element_type_of(innermost_type(pointee)) : std::nullopt;
    if (!element) throw no_element_type(pointee);
    if (address.is_null()) throw null_pointer();

    std::vector<Index> indices;
    if (!rest_.empty()) indices = next_indices();
    if (!options.shape && has_rows) options.shape = shape_of_rows(pointee, indices, *element->dtype);
    if (!options.shape) {
      const std::optional<std::int64_t> length = implied_length(indices);
      if (!length) {
        throw Error(ErrorKind::Usage, "a pointer has no shape, nor has an array of unknown length",
                    "give --shape, or a slice with an end, such as [:100]");
      }
      options.shape = {*length};
    }
    const Dtype& dtype = *element->dtype;
    Axes axes = axes_for(*options.shape, options, dtype);
    if (has_rows && has_padded_rows(pointee) && !options.element_strides &&
        (options.dtype == nullptr ||
         element_type_of(innermost_type(pointee)).value_or(*element).dtype == &dtype))
      axes = axes_of_rows(pointee, *options.shape, dtype, options.order.value_or(Order::C));
    const TensorView whole = stored_view(memory, address, dtype, axes);
    return {apply_indices(whole, indices), element->doubt};
  }

  const Operand& operand_;
  const OpenContext& context_;
  Evaluator& evaluator_;
  Pairing pairing_;
  int nesting_;
  Part part_;
  const Expression& expression_;
  std::span<const Postfix> rest_;  // The subscripts that are still to be applied.
  std::string_view text_so_far_;
  ViewOptions options_;
  std::shared_ptr<const Resolution> view_;  // Of the view that gave a list. Its options apply to each item.
  std::string type_name_;
  bool is_in_program_ = true;
  std::shared_ptr<std::int64_t> formula_parts_;
  bool takes_numbers_ = false;
  bool is_bare_ = false;
  bool has_spared_options_ = false;
};

}  // namespace

Paired resolve_paired(const Operand& operand, const OpenContext& context, Pairing pairing) {
  Resolution resolution(operand, context, pairing);
  const ResolvedTensor resolved = resolution.opened(resolution.run());
  return {resolved, resolution.is_bare(), resolution.has_spared_options()};
}

ResolvedTensor resolve(const Operand& operand, const OpenContext& context) {
  return resolve_paired(operand, context, {}).resolved;
}

ResolvedTensor resolve_partly(const Operand& operand, const OpenContext& context) {
  Resolution resolution(operand, context);
  return resolution.opened(resolution.run(), Resolution::Doubts::Searched, true);
}

bool resolve_each(const Operand& operand, const OpenContext& context,
                  const std::function<void(const ResolvedTensor&)>& on_tensor,
                  const std::function<void(const Error&)>& on_empty) {
  Resolution resolution(operand, context);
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
    if (whole) on_tensor(resolution.opened(*whole, Resolution::Doubts::OnlyQuick));
    return false;
  }
  if (list->length > kMaxListLength) {
    throw Error(ErrorKind::Limit,
                fmt::format("it is {}, over the limit of {}", list->description, kMaxListLength),
                "pick one element with [i]");
  }
  for (std::int64_t i = 0; i < list->length; ++i) {
    const auto item = unless_empty([&] { return resolution.item(*list, i); });
    if (!item) continue;
    ResolvedTensor resolved = resolution.opened(*item, Resolution::Doubts::OnlyQuick);
    resolved.expression += fmt::format("[{}]", i);
    on_tensor(resolved);
  }
  return true;
}

}  // namespace tensorloupe
