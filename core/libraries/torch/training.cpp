#include "core/libraries/torch/training.h"

#include <bit>

#include "core/libraries/torch/call.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe::torch {
namespace {

using SeriesKind = History::Kind;

constexpr std::string_view kStepRegion = "Optimizer.step#";

// A mask may be written as the lowest float32, and would hide all else in its module.
constexpr auto kLeastMask = std::bit_cast<RangeHistory::Magnitude>(3.38e38);

std::string innermost_function(Tracer& tracer) {
  std::string name;
  const Scope scope = tracer.scope();
  tracer.carefully(
      [&] { name = python::innermost_frame(scope, python::release_of(scope), tracer.thread()).function(); });
  return name;
}

// Absent unless all its values are finite.
std::optional<RangeHistory::Magnitude> largest_in(Address impl, const Scope& scope) {
  std::optional<std::pair<double, double>> range;
  Job job(nullptr, 1);
  attempt([&] {
    const Tensor tensor = tensor_at(scope, "c10::TensorImpl", impl);
    if (!tensor.is_on_gpu) range = range_if_finite(tensor.view.opened(), job);
  });
  if (!range) return std::nullopt;
  return std::bit_cast<RangeHistory::Magnitude>(std::max(std::abs(range->first), std::abs(range->second)));
}

}  // namespace

void Training::add_sites(const LoadedCode& code, Coverage& coverage) {
  using Use = Site::Use;
  if (code.symbol(kPythonBindingsMark))
    stacks_.set_thread_function(code.import_slots({"PyGILState_GetThisThreadState"}).front());
  coverage.add(code, kSetRequiresGrad, Use::Context, [this](Tracer& tracer) { on_parameter(tracer); });

  // Its second argument is an Edge, which starts with a pointer to the node.
  const Tracer::Handler make_node = [this](Tracer& tracer) {
    const Scope scope = tracer.scope();
    tracer.carefully(
        [&] { stacks_.make_node(scope.memory->read_pointer({tracer.argument(1)}), scope, tracer.thread()); });
  };
  coverage.add_all(code, "_ZN5torch8autograd4impl17set_gradient_edgeE", Use::Context, make_node,
                   shortcut_at_entry([this, make_node](LiveCall& call) {
                     if (!stacks_.make_node(load(call.argument(1)))) call.consult(make_node);
                   }));
  coverage.add_all(
      code, "_ZN5torch8autograd6Engine17evaluate_functionE", Use::Context,
      [this](Tracer& tracer) {
        attempt([&] { stacks_.run_node({tracer.argument(2)}, tracer.scope(), tracer.thread()); });
      },
      shortcut_at_entry([this](LiveCall& call) { stacks_.run_node(call.argument(2)); }));
  coverage.add_all(code, "_ZN5torch8autograd6Engine7executeE", Use::OnlyAgent, nullptr,
                   shortcut_at_entry([this](LiveCall& call) {
                     if (plain_.has_devices())
                       call.consult([&](Tracer& tracer) {
                         tracer.carefully([&] { stacks_.begin_backward(tracer.scope(), tracer.thread()); });
                       });
                   }));

  for (const LoadedCode::Symbol& symbol : code.symbols_starting("_ZN5torch5optim")) {
    if (symbol.name.find("4stepESt8functionI") == std::string_view::npos) continue;
    coverage.add(code, symbol.name, Use::Context, [this](Tracer& tracer) {
      begin_region(kStepRegion, tracer.thread());
      tracer.on_return([this](Tracer& later) { end_region(later.thread()); }, true);
    });
  }
}

// A new model's parts may get the addresses of an old one's, so the history starts again.
void Training::on_parameter(Tracer& tracer) {
  constexpr std::int64_t kTypeCall = 112;
  constexpr std::size_t kMostLeaves = 1 << 18;
  if (leaves_.size() < kMostLeaves) leaves_.insert({tracer.argument(0)});
  if (!stacks_.has_python()) return;
  const python::Object* module = nullptr;
  tracer.carefully([&] { module = stacks_.module_class(tracer.scope(), tracer.thread()); });
  if (innermost_function(tracer) == "Parameter.__new__") history_.clear();
  // CPython calls an object of any class that has a __call__ through one function.
  if (module != nullptr && tracer.modes().records_modules && !std::exchange(watches_calls_, true))
    tracer.add_site(site_of_calls_({module->pointer(kTypeCall), kLeastFunctionBytes}));
}

void Training::begin_region(std::string_view name, std::int64_t thread) {
  Regions& regions = regions_[thread];
  if (name.starts_with(kStepRegion) && !regions.step_at) {
    regions.step_at = regions.open;
    ++optimising_;
  }
  ++regions.open;
}

void Training::end_region(std::int64_t thread) {
  const auto found = regions_.find(thread);
  if (found == regions_.end()) return;
  Regions& regions = found->second;
  if (--regions.open == regions.step_at) {
    regions.step_at.reset();
    --optimising_;
    history_.end_step(steps_++);
  }
  if (regions.open == 0) regions_.erase(found);
}

Progress Training::progress(std::int64_t thread) const {
  const auto found = regions_.find(thread);
  return {steps_, found != regions_.end() && found->second.step_at};
}

History Training::history(const Scope& scope) const {
  const std::map<Address, std::string> paths = stacks_.paths(scope);
  return history_.named(steps_, [&](RangeHistory::Subject subject) -> std::optional<std::string> {
    if (subject.kind == SeriesKind::Loss) return has_scaler ? "scaled loss" : "loss";
    const auto found = paths.find({subject.address});
    if (found == paths.end()) return std::nullopt;
    return found->second + (subject.kind == SeriesKind::Gradient ? ".grad" : "");
  });
}

void Training::note(RangeHistory::Subject subject, RangeHistory::Magnitude largest) {
  if (subject.kind == SeriesKind::Parameter || subject.kind == SeriesKind::Gradient)
    return history_.set(subject, largest);
  if (largest < kLeastMask || subject.kind == SeriesKind::Loss) history_.raise(subject, largest);
}

// An optimiser's output that has a gradient is a parameter.
std::optional<RangeHistory::Subject> Training::subject_of(std::uint64_t impl) {
  const RangeHistory::Subject subject =
      is_optimising() ? RangeHistory::Subject{SeriesKind::Parameter, impl}
                      : RangeHistory::Subject{SeriesKind::Module, stacks_.running_module()};
  const bool has_series = is_optimising() ? plain_.autograd_meta_of(impl) != 0 : subject.address != 0;
  return has_series ? std::optional(subject) : std::nullopt;
}

void Training::note_output(const Scope& scope, std::int64_t thread, Address impl, double largest) {
  const auto magnitude = std::bit_cast<RangeHistory::Magnitude>(largest);
  const std::optional<Header> header = optimising_ != 0 ? read_header(scope, impl, nullptr) : std::nullopt;
  if (header && !header->autograd_meta.is_null()) {
    const std::optional<Address> field = gradient_field(*scope.memory, *header);
    gradient_offset_ = field ? static_cast<std::int64_t>(field->value - header->autograd_meta.value) : -1;
    history_.set({SeriesKind::Parameter, impl.value}, magnitude);
    const RangeHistory::Subject gradient{SeriesKind::Gradient, impl.value};
    if (!field || history_.has_value(gradient)) return;
    if (const auto found = largest_in(scope.memory->read_pointer(*field), scope))
      history_.set(gradient, *found);
  }
  const std::uint64_t module = is_optimising() ? 0 : stacks_.running_module(scope, thread);
  if (module != 0) note({SeriesKind::Module, module}, magnitude);
}

bool Training::note_output(LiveCall& call, std::uint64_t impl, const LiveTensor& output) {
  const std::optional<RangeHistory::Subject> subject = output.largest ? subject_of(impl) : std::nullopt;
  if (!subject || !output.largest) return true;
  note(*subject, *output.largest);
  if (subject->kind == SeriesKind::Module) return true;
  const std::int64_t offset = gradient_offset_.load(std::memory_order_relaxed);
  if (offset == 0) return false;
  const RangeHistory::Subject gradient{SeriesKind::Gradient, impl};
  if (offset < 0 || history_.has_value(gradient)) return true;
  plain_.visit(load(plain_.autograd_meta_of(impl) + offset), [&](LiveTensor& values) {
    if (call.measure(values) && values.largest) history_.set(gradient, *values.largest);
    return true;
  });
  return true;
}

bool Training::has_parameter_in(std::uint64_t storage, const Scope& scope) const {
  return std::ranges::any_of(leaves_, [&](Address leaf) {
    bool has = false;
    attempt([&] {
      has = scope.memory->read_pointer(leaf + plain_.layout().storage).value == storage &&
            is_parameter(scope, leaf);
    });
    return has;
  });
}

bool Training::starts_backward(Tracer& tracer) const {
  return stacks_.has_python() && innermost_function(tracer) == "_make_grads";
}

void Training::on_loss(Address impl, Tracer& tracer) {
  if (const auto loss = largest_in(impl, tracer.scope())) return history_.raise({SeriesKind::Loss}, *loss);
  tracer.hand_over(reader_of(kBackward, {impl}), Receiver::Loss);
}

}  // namespace tensorloupe::torch
