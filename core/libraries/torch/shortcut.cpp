#include "core/libraries/torch/shortcut.h"

#include "core/libraries/torch/call.h"
#include "core/libraries/torch/unboxed.h"

namespace tensorloupe::torch {
namespace {

constexpr auto kLoad = [](std::uint64_t address) { return load(address); };

class OperatorShortcut final : public Shortcut {
 public:
  OperatorShortcut(std::shared_ptr<const Operator> called, PlainTensors& plain, Training& training,
                   DeviceCalls& devices, Tracer::Handler enter)
      : called_(std::move(called)),
        plain_(plain),
        training_(training),
        devices_(devices),
        enter_(std::move(enter)) {
    for (std::size_t i = 0; i < called_->schema.arguments.size(); ++i) {
      const Schema::Item& item = called_->schema.arguments[i];
      if (!holds_operands(item)) continue;
      const bool is_written = item.is_written || is_running_statistic(item, *called_);
      arguments_.push_back({i, form_of(called_->types[i]), is_written, is_input(item, *called_)});
    }
  }

  void enter(LiveCall& call) override {
    if (call.is_nested()) return;
    if (!called_->is_checked)
      return devices_.protect(call,
                              [&](const auto& visit) { each_argument(call, &Argument::is_written, visit); });
    if (unscales_) training_.has_scaler = true;
    const auto arguments = [&](const auto& visit) { return each_argument(call, is_any, visit); };
    const Kinds kinds = kinds_or_consult(call, arguments);
    if (kinds.has_unknown) return;
    plain_.await(call);
    if (kinds.has_device) return begin_on_device(call);
    for (const Argument& argument : arguments_) {
      if (argument.is_written) save(call, argument);
    }
  }

  void leave(LiveCall& call, bool has_returned) override {
    if (call.state != nullptr) return devices_.end(call, has_returned);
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
    if (!has_returned || call.pass(outputs, inputs)) return;
    const Kinds kinds = kinds_or_consult(call, [&](const auto& visit) { return each_output(call, visit); });
    if (kinds.has_unknown) return;
    if (!kinds.has_device) return call.consult(enter_);
    begin_on_device(call);
    devices_.end(call, true);
  }

 private:
  struct Argument {
    std::size_t position;
    TensorForm form;
    bool is_written;
    bool is_input;
  };

  static bool is_any(const Argument& /*argument*/) { return true; }

  // If a kind is still unknown after a look, the site's handler has taken the call.
  Kinds kinds_or_consult(LiveCall& call, const auto& each) const {
    Kinds kinds = plain_.kinds_of(each);
    if (!kinds.has_unknown) return kinds;
    call.consult([&](Tracer& tracer) {
      kinds = plain_.learn_all(tracer.scope(), each);
      if (kinds.has_unknown && !kinds.has_unwrapped) enter_(tracer);
    });
    if (kinds.has_unwrapped && !devices_.is_lazy_devices_own(call)) call.consult(enter_);
    return kinds;
  }

  void begin_on_device(LiveCall& call) const {
    devices_.begin(call, [&](Operation& operation, const Scope& scope) -> DeviceRecord::Finish {
      operation = operation_of(*called_);
      operation = read_unboxed(*called_, call, scope, true);
      return [this, result = call.result_address()](Operation& done, std::uint64_t /*word*/,
                                                    const Scope& later) {
        add_returned(done, *called_, result, later);
      };
    });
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
      if (is_new_tensor(items[i]) && !each_in_result(*called_, i, call.result_address(), kLoad, visit))
        return false;
    }
    return each_argument(call, &Argument::is_written, visit);
  }

  // It is saved if it is an input too, or shares its storage with one.
  void save(LiveCall& call, const Argument& written) const {
    const auto is_plain = [&](std::uint64_t impl) {
      return plain_.kind_of(impl) == PlainTensors::Kind::Plain;
    };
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
  DeviceCalls& devices_;
  Tracer::Handler enter_;
  std::vector<Argument> arguments_;
  std::size_t most_results_ = most_checked_results(*called_);
  bool unscales_ = called_->meaning == kUnscale;
};

}  // namespace

std::shared_ptr<Shortcut> shortcut_of(std::shared_ptr<const Operator> called, PlainTensors& plain,
                                      Training& training, DeviceCalls& devices, Tracer::Handler enter) {
  if (called->signature.parameters.size() != called->types.size()) return nullptr;
  return std::make_shared<OperatorShortcut>(std::move(called), plain, training, devices, std::move(enter));
}

}  // namespace tensorloupe::torch
