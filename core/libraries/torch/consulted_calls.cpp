#include "core/libraries/torch/consulted_calls.h"

#include "core/libraries/torch/call.h"

namespace tensorloupe::torch {
namespace {

void check_on_host(BegunCall begun, Tracer& tracer) {
  check_on_return(std::move(begun.operation), tracer,
                  [finish = std::move(begun.finish)](Operation& done, Tracer& later) {
                    finish(done, later.result(), later.scope());
                  });
}

class ConsultingShortcut final : public Shortcut {
 public:
  ConsultingShortcut(DeviceCalls& devices, ReadCall read) : devices_(devices), read_(std::move(read)) {}

  void enter(LiveCall& call) override {
    if (call.is_nested()) return;
    // It may be the end of the step, whose history must be whole.
    if (devices_.training().is_optimising()) devices_.judge_batch(call);
    std::optional<BegunCall> on_device;
    bool may_write = false;
    call.consult([&](Tracer& tracer) {
      std::optional<BegunCall> begun = read_(tracer, may_write);
      if (!begun) return;
      may_write = false;
      const Kinds kinds = learn_kinds(devices_.plain(), begun->operation, tracer.scope());
      const bool is_on_device =
          kinds.has_device || (begun->may_choose_device && devices_.plain().has_devices());
      if (kinds.has_unknown || !is_on_device) return check_on_host(std::move(*begun), tracer);
      on_device = std::move(begun);
    });
    if (may_write) devices_.judge_batch(call);
    if (!on_device) return;
    call.await(!on_device->operation.has_inner_operations);
    devices_.begin(call, [&](Operation& operation, const Scope& /*scope*/) {
      BegunCall begun = *std::exchange(on_device, std::nullopt);
      operation = std::move(begun.operation);
      return std::move(begun.finish);
    });
  }

  void leave(LiveCall& call, bool has_returned) override { devices_.end(call, has_returned); }

 private:
  DeviceCalls& devices_;
  ReadCall read_;
};

}  // namespace

Site consulted_site(Range code, Site::Use use, DeviceCalls& devices, const ReadCall& read) {
  const auto handler = [read](Tracer& tracer) {
    bool may_write = false;
    if (std::optional<BegunCall> begun = read(tracer, may_write)) check_on_host(std::move(*begun), tracer);
  };
  return {code, use, handler, std::make_shared<ConsultingShortcut>(devices, read)};
}

}  // namespace tensorloupe::torch
