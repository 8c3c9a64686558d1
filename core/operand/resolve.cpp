#include "core/operand/resolve.h"

#include <fmt/core.h>

#include "core/compute/operations.h"
#include "core/operand/file_operand.h"
#include "core/operand/formula_plan.h"
#include "core/operand/lent.h"
#include "core/operand/python_operand.h"

namespace tensorloupe {
namespace {

constexpr int kMaxViewNesting = 32;
constexpr std::int64_t kMaxFormulaParts = 256;
constexpr std::int64_t kMaxListLength = 1 << 16;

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

Tensor tensor_in(const ResolvedTensor& opened) {
  return {
      .view = opened.view, .device = opened.device, .annotations = opened.annotations, .note = opened.note};
}

// One operand on its way from a tree to a tensor: through its plan, or from the source that it names.
class Resolution {
 public:
  Resolution(const Operand& operand, const OpenContext& context, Pairing pairing = {}, int nesting = 0,
             Part part = Part::Values)
      : operand_(operand),
        context_(context),
        pairing_(pairing),
        nesting_(nesting),
        walk_{context.evaluator, operand.path(), operand.options().grad ? Part::Gradient : part} {}

  Found run() {
    if (operand_.options().copy) context_.evaluator.ask_for_copies();
    if (!operand_.has_formula()) return run_with_advice("");
    const auto [is_name, as_name] = look_up_name(walk_.path, operand_.read_options(), context_);
    walk_.takes_numbers = walk_.takes_numbers || is_name;
    if (is_name) return run_plain();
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
    return fresh.with_rest_applied(view_ ? view_->item(list, index) : from_item(fresh.walk_, list, index));
  }

  enum class Doubts : std::uint8_t { Searched, OnlyQuick };

  ResolvedTensor opened(const Found& found, Doubts doubts = Doubts::Searched,
                        bool may_be_partial = false) const {
    if (const auto* list = std::get_if<List>(&found)) {
      throw Error(ErrorKind::NotATensor, fmt::format("it is {}, not a tensor", list->description),
                  "pick one element with [i]");
    }
    const auto& tensor = std::get<Tensor>(found);
    const bool is_python = walk_.type_name == kPythonTypeName && !tensor.annotations.python_class.empty();
    ResolvedTensor resolved =
        open_tensor(operand_.text(), is_python ? tensor.annotations.python_class : walk_.type_name,
                    doubts == Doubts::Searched ? with_doubt(tensor) : tensor, may_be_partial);
    resolved.is_in_program = walk_.is_in_program;
    return resolved;
  }

  Paired paired() { return {opened(run()), walk_.is_bare, has_spared_options_}; }

 private:
  Found run_plain() {
    using Source = AccessPath::Source;
    const Evaluator::InPython names = context_.names_for(walk_.path);
    walk_.options = evaluate_view_options(operand_, context_.evaluator);
    const Source source = walk_.path.source;
    if (source == Source::Named) return with_rest_applied(from_named_view());
    if (source == Source::Python) return with_rest_applied(from_python(walk_));
    if (source != Source::File) return with_rest_applied(from_program(walk_, operand_, context_));
    const TensorView* const like = walk_.subscripts.empty() ? pairing_.first : nullptr;
    return with_rest_applied(from_file(walk_, operand_.read_options(), like, context_));
  }

  Found run_with_advice(const std::string& advice) {
    if (operand_.has_formula()) operand_.without_formula();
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
  void count_parts(const Expr& formula) {
    if (!formula_parts_) formula_parts_ = std::make_shared<std::int64_t>();
    each_part(formula, [&](const Expr& /*part*/, Form /*form*/) { ++*formula_parts_; });
    if (*formula_parts_ <= kMaxFormulaParts) return;
    throw Error(ErrorKind::Limit,
                fmt::format("an expression has more than {} operands and operators, with those of its views",
                            kMaxFormulaParts),
                "save a part of it with tensor-save");
  }

  Found run_formula(const Step& root) {
    count_parts(operand_.tree());
    const OperandOptions& options = operand_.options();
    if (walk_.part == Part::Gradient || options.as) throw not_for_results(options.as ? "as" : "grad");
    const ResolvedTensor result = result_of(root, operand_, context_, [&](const Operand& leaf) {
      Resolution inner(leaf, context_, {}, nesting_);
      inner.formula_parts_ = formula_parts_;
      inner.walk_.takes_numbers = true;
      return inner.paired().resolved;
    });
    walk_.type_name = result.type_name;
    walk_.is_in_program = result.is_in_program;
    Tensor tensor = tensor_in(result);
    has_spared_options_ =
        pairing_.may_spare_options && (options.shape || options.dtype || options.strides || options.order);
    if (has_spared_options_ || pairing_.first != nullptr) return tensor;
    walk_.subscripts = {};
    walk_.options = evaluate_view_options(operand_, context_.evaluator);
    return with_rest_applied(tensor);
  }

  Found with_rest_applied(Found found) {
    auto* tensor = std::get_if<Tensor>(&found);
    if (tensor == nullptr) return found;
    ViewOptions& options = walk_.options;
    if (!walk_.subscripts.empty() || options.changes_anything()) tensor->annotations.details_of_whole.reset();
    while (!walk_.subscripts.empty()) tensor->view = apply_indices(tensor->view, walk_.next_indices());
    if (pairing_.first != nullptr) options = {.dtype = tensor->dtype_doubt ? options.dtype : nullptr};
    if (pairing_.may_spare_options && options.shape == tensor->view.shape() && !options.element_strides &&
        !options.order) {
      const bool has_same_width =
          options.dtype != nullptr && options.dtype->byte_size == tensor->view.dtype().byte_size;
      options = {.dtype = has_same_width ? options.dtype : nullptr};
      has_spared_options_ = true;
    }
    tensor->view = tensor->annotations.operands.empty() ? reinterpret(tensor->view, options)
                                                        : reshaped_result(tensor->view, options);
    if (options.dtype != nullptr) tensor->dtype_doubt.reset();
    return found;
  }

  Found from_named_view() {
    const std::string_view name = walk_.path.head->text.substr(1);
    if (std::optional<Tensor> lent = lent_tensor(name)) {
      walk_.ends_in("array", false);
      return *std::move(lent);
    }
    const NamedTensors& names = context_.names;
    const auto found = names.views.find(name);
    const auto snapshot = names.snapshots.find(name);
    const bool is_stop_name = names.stop_names && names.stop_names->tensors.contains(name);
    const bool is_known = found != names.views.end() || snapshot != names.snapshots.end() ||
                          (is_stop_name && context_.is_at_finding());
    if (is_stop_name && !is_known) {
      throw Error(ErrorKind::Freed, fmt::format("the program has gone on since tensor-hunt named @{}", name),
                  "tensor-hunt --last has its statistics; at a finding, tensor-save keeps a copy");
    }
    if (!is_known || walk_.path.prefix != 0 || walk_.path.object != walk_.path.head) {
      throw Error(ErrorKind::Usage,
                  is_known ? "only subscripts apply to a view"
                           : fmt::format("there is no view @{}, nor a snapshot", name),
                  "tensor-view lists and defines views");
    }
    if (is_stop_name && context_.is_at_finding()) {
      const StopNames::Named& named = names.stop_names->tensors.find(name)->second;
      Tensor tensor = named.open(context_.evaluator.scope());
      walk_.ends_in(named.type_name, tensor.view.encoding() != Encoding::Plain ||
                                         tensor.view.memory()->has_program_addresses());
      return tensor;
    }
    if (snapshot != names.snapshots.end()) {
      walk_.ends_in("snapshot", false);
      return tensor_in(snapshot->second);
    }
    if (nesting_ == kMaxViewNesting) {
      throw Error(ErrorKind::Limit,
                  fmt::format("@{} refers to itself, or through more than {} views", name, kMaxViewNesting),
                  "give the new view another name");
    }
    const auto inner =
        std::make_shared<Resolution>(found->second, context_, Pairing{}, nesting_ + 1, walk_.part);
    inner->formula_parts_ = formula_parts_;
    Found result = inner->run();
    walk_.type_name = inner->walk_.type_name;
    walk_.is_in_program = inner->walk_.is_in_program;
    const auto* list = std::get_if<List>(&result);
    if (list != nullptr && !walk_.subscripts.empty())
      return inner->item(*list, next_list_index(walk_, *list));
    if (list != nullptr) view_ = inner;
    return result;
  }

  const Operand& operand_;
  const OpenContext& context_;
  Pairing pairing_;
  int nesting_;
  Traversal walk_;
  std::shared_ptr<const Resolution> view_;  // Of the view that gave a list. Its options apply to each item.
  std::shared_ptr<std::int64_t> formula_parts_;

  bool has_spared_options_ = false;
};

}  // namespace

Paired resolve_paired(const Operand& operand, const OpenContext& context, Pairing pairing) {
  return Resolution(operand, context, pairing).paired();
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
