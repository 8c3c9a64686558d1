#include "core/libraries/torch/shortcut.h"

#include "core/adapters/kit/element.h"
#include "core/adapters/kit/rtti.h"
#include "core/libraries/torch/call.h"
#include "core/libraries/torch/training.h"
#include "core/libraries/torch/unboxed.h"

namespace tensorloupe::torch {
namespace {

using TensorKind = PlainTensors::Kind;

constexpr auto kLoad = [](std::uint64_t address) { return load(address); };

class OperatorShortcut final : public Shortcut {
 public:
  OperatorShortcut(std::shared_ptr<const Operator> called, PlainTensors& plain, Training& training,
                   Tracer::Handler enter)
      : called_(std::move(called)), plain_(plain), training_(training), enter_(std::move(enter)) {
    for (std::size_t i = 0; i < called_->schema.arguments.size(); ++i) {
      const Schema::Item& item = called_->schema.arguments[i];
      if (!holds_operands(item)) continue;
      const bool is_written = item.is_written || is_running_statistic(item, *called_);
      arguments_.push_back({i, form_of(called_->types[i]), is_written, is_input(item, *called_)});
    }
  }

  void enter(LiveCall& call) override {
    if (call.is_nested()) return;
    const auto is_known = [&](std::uint64_t impl) { return plain_.kind_of(impl) != TensorKind::Unknown; };
    if (!each_argument(call, is_any, is_known)) {
      return call.consult([&](Tracer& tracer) {
        each_argument(call, is_any, learner(tracer));
        enter_(tracer);
      });
    }
    plain_.await(call);
    for (const Argument& argument : arguments_) {
      if (argument.is_written) save(call, argument);
    }
  }

  void leave(LiveCall& call, bool has_returned) override {
    const auto outputs = [&](LiveCall::Visit visit) {
      return each_output(call, [&](std::uint64_t impl) {
        return plain_.visit(impl, [&](LiveTensor& output) {
          return visit(output) && training_.note_output(call, impl, output);
        });
      });
    };
    const auto inputs = [&](LiveCall::Visit visit) {
      return each_argument(call, &Argument::is_input,
                           [&](std::uint64_t impl) { return plain_.visit(impl, visit); });
    };
    if (unscales_) training_.has_scaler = true;
    if (!has_returned || call.pass(outputs, inputs)) return;
    call.consult([&](Tracer& tracer) {
      each_output(call, learner(tracer));
      enter_(tracer);
    });
  }

 private:
  struct Argument {
    std::size_t position;
    TensorForm form;
    bool is_written;
    bool is_input;
  };

  static bool is_any(const Argument& /*argument*/) { return true; }

  std::function<bool(std::uint64_t)> learner(Tracer& tracer) const {
    return [this, scope = tracer.scope()](std::uint64_t impl) {
      plain_.learn(scope, Address{impl});
      return true;
    };
  }

  bool each_impl(const LiveCall& call, const Argument& argument, const auto& visit) const {
    const auto word = [&](int number) {
      return call.argument(argument.position, called_->signature, number);
    };
    return each_in_argument(argument.form, word, kLoad, visit);
  }

  bool each_argument(const LiveCall& call, const auto& is_wanted, const auto& visit) const {
    return std::ranges::all_of(arguments_, [&](const Argument& argument) {
      return !std::invoke(is_wanted, argument) || each_impl(call, argument, visit);
    });
  }

  bool each_output(const LiveCall& call, const auto& visit) const {
    const std::vector<Schema::Item>& items = called_->schema.results;
    for (std::size_t i = 0; called_->signature.returns_in_memory && i < std::min(items.size(), most_results_);
         ++i) {
      if (is_new_tensor(items[i]) && !each_in_result(items, i, call.result(), kLoad, visit)) return false;
    }
    return each_argument(call, &Argument::is_written, visit);
  }

  // It is saved if it is an input too, or shares its storage with one.
  void save(LiveCall& call, const Argument& written) const {
    const auto is_plain = [&](std::uint64_t impl) { return plain_.kind_of(impl) == TensorKind::Plain; };
    const auto save_one = [&](std::uint64_t impl) {
      plain_.visit(impl, [&](const LiveTensor& tensor) { return call.save(tensor), true; });
      return true;
    };
    each_impl(call, written, [&](std::uint64_t output) {
      if (written.is_input || !is_plain(output)) return save_one(output);
      return each_argument(call, &Argument::is_input, [&](std::uint64_t input) {
        return !is_plain(input) || plain_.storage_of(input) != plain_.storage_of(output) || save_one(input);
      });
    });
  }

  std::shared_ptr<const Operator> called_;
  PlainTensors& plain_;
  Training& training_;
  Tracer::Handler enter_;
  std::vector<Argument> arguments_;
  std::size_t most_results_ = most_checked_results(*called_);
  bool unscales_ = called_->meaning == kUnscale;
};

}  // namespace

PlainTensors::PlainTensors() {
  for (std::int64_t code = 0; code < std::ssize(dtypes_); ++code) dtypes_[code] = dtype_of_scalar_type(code);
}

TensorKind PlainTensors::kind_of(std::uint64_t impl) const {
  if (impl == undefined_.load(std::memory_order_relaxed)) return TensorKind::Undefined;
  const std::uint64_t vtable = load(impl);
  for (const Known& known : std::span(known_).first(known_count_.load(std::memory_order_acquire))) {
    if (known.vtable == vtable && known.keys == load(impl + layout_.key_set)) return TensorKind::Plain;
  }
  return TensorKind::Unknown;
}

bool PlainTensors::read(std::uint64_t impl, LiveTensor& tensor) const {
  const std::uint64_t storage = storage_of(impl);
  tensor.dtype = dtypes_[load<std::uint8_t>(impl + layout_.data_type)];
  tensor.rank = load(impl + layout_.sizes_and_strides);
  if (storage == 0 || tensor.dtype == nullptr || tensor.rank > LiveTensor::kMostAxes ||
      (load<std::uint8_t>(impl + layout_.key_set - 2) & kCustomSizeBits) != 0)
    return false;
  const std::uint64_t after_rank = impl + layout_.sizes_and_strides + kWord;
  const std::uint64_t sizes = tensor.rank <= kInlineRank ? after_rank : load(after_rank);
  const std::uint64_t strides = sizes + (std::max<std::uint64_t>(tensor.rank, kInlineRank) * kWord);
  for (std::size_t axis = 0; axis < tensor.rank; ++axis) {
    tensor.lengths[axis] = load<std::int64_t>(sizes + (axis * kWord));
    tensor.byte_strides[axis] = load<std::int64_t>(strides + (axis * kWord)) * tensor.dtype->byte_size;
  }
  const std::uint64_t data = load(storage + layout_.storage_data);
  const std::uint64_t offset = load(impl + layout_.storage_offset) * tensor.dtype->byte_size;
  const std::uint64_t extent = tensor.extent();
  tensor.data = data + offset;
  return extent == 0 || (data != 0 && offset + extent <= load(storage + layout_.storage_bytes));
}

void PlainTensors::learn(const Scope& scope, Address impl) {
  const std::size_t count = known_count_;
  if (kind_of(impl.value) != TensorKind::Unknown || count == known_.size()) return;
  const std::optional<std::string> name = mangled_class_name(*scope.memory, impl);
  if (name == "N3c1019UndefinedTensorImplE") undefined_ = impl.value;
  const std::optional<Header> header =
      name == "N3c1010TensorImplE" ? read_header(scope, impl, nullptr) : std::nullopt;
  if (!header || header->device_type != 0 || (count != 0 && header->layout.key_set != layout_.key_set))
    return;
  attempt([&] {
    const TensorView view = tensor_at(scope, "c10::TensorImpl", impl).view;
    if (view.element_count() == 0 || view.encoding() != Encoding::Plain || view.memory() != scope.memory)
      return;
    if (count == 0) layout_ = header->layout;
    known_[count] = {load(impl.value), header->dispatch_keys};
    known_count_.store(count + 1, std::memory_order_release);
  });
}

void add_team(const LoadedCode& code, PlainTensors& plain, Coverage& coverage) {
  plain.team = Team::of(code);
  if (plain.team)
    coverage.add(code, "_ZN2at8internal14set_thread_numEi", Site::Use::OnlyAgent, nullptr,
                 shortcut_at_entry([team = &*plain.team](LiveCall& call) {
                   call.team = team;
                   call.note_team();
                 }));
}

std::shared_ptr<Shortcut> shortcut_of(std::shared_ptr<const Operator> called, PlainTensors& plain,
                                      Training& training, Tracer::Handler enter) {
  if (called->signature.parameters.size() != called->types.size()) return nullptr;
  return std::make_shared<OperatorShortcut>(std::move(called), plain, training, std::move(enter));
}

}  // namespace tensorloupe::torch
