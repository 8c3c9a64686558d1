#include "core/libraries/torch/references.h"

#include <unistd.h>

#include "core/adapters/kit/rtti.h"
#include "core/libraries/torch/verified_call.h"

namespace tensorloupe::torch {
namespace {

bool each_tensor_of(const Operator& called, const RepeatedCall& call,
                    FunctionRef<bool(std::uint64_t)> visit) {
  for (std::size_t i = 0; i < called.schema.arguments.size(); ++i) {
    if (called.schema.arguments[i].is_tensor && !call.each_tensor(i, visit)) return false;
  }
  return true;
}

std::uint64_t key_of(const Operator& called, const RepeatedCall& call, const PlainTensors& plain) {
  std::uint64_t key = std::hash<std::string>()(called.schema.name);
  each_tensor_of(called, call, [&](std::uint64_t impl) {
    const PlainTensors::Kind kind = plain.kind_of(impl);
    LiveTensor tensor;
    if (kind == PlainTensors::Kind::Undefined || kind == PlainTensors::Kind::Unknown ||
        !plain.read(impl, kind, tensor))
      return true;
    key = verify::mixed(key, reinterpret_cast<std::uintptr_t>(tensor.dtype) + plain.device_of(impl));
    for (const std::int64_t length : tensor.shape()) key = verify::mixed(key, length);
    return true;
  });
  return key;
}

}  // namespace

// It deletes itself at the call's end.
class References::Pending final : public LiveCall::Sequel {
 public:
  enum class Way : std::uint8_t {
    Alone,
    Whole,   // The operators inside it need no reference.
    Inside,  // Under vmap. The same operator follows, on the tensors that these wrap.
  };

  Pending(References& owner, std::shared_ptr<const Operator> called, Way way)
      : owner_(owner), called_(std::move(called)), way_(way), outer_(std::exchange(innermost, this)) {
    ++owner_.running_;
    if (way == Way::Inside) reason_ = "vmap runs it in a way that is not seen";
  }
  ~Pending() { innermost = outer_, --owner_.running_; }
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;

  static bool is_inside(Way way) { return innermost != nullptr && innermost->way_ == way; }

  static void note_inner(const Operator& called) {
    if (is_inside(Way::Inside) && innermost->called_->meaning == called.meaning) innermost->reason_.clear();
  }

  // An Error ends the verification.
  void attempt(FunctionRef<void()> step) {
    try {
      step();
    } catch (const Error& error) {
      call.reset();
      if (error.kind() != ErrorKind::Undefined && (outer_ == nullptr || outer_->way_ != Way::Whole))
        reason_ = error.what();
    }
  }

  void run(LiveCall& live, bool has_returned) override {
    std::optional<verify::Mismatch> mismatch;
    bool is_done = true;
    live.locked([&](const Scope& scope) {
      std::optional<DeviceOperators::Session> session;
      if (has_returned && call)
        attempt([&] {
          mismatch = finish(*call, live, session.emplace(owner_.devices_.operators(), live, scope), scope);
        });
      is_done = !has_returned || (!mismatch && reason_.empty());
      if (is_done) delete this;
    });
    if (is_done) return;
    // What the device has done before may have made its operands bad.
    if (mismatch) owner_.devices_.judge_batch(live);
    live.consult([&](Tracer& tracer) {
      if (!mismatch || !call) return tracer.skip_verifying(operation_of(*called_).op, reason_);
      tracer.report_wrong(call->operation(), *mismatch, called_->is_checked && !live.is_nested());
    });
    live.locked([&](const Scope& /*scope*/) { mismatch.reset(), delete this; });
  }

  std::optional<ReferenceRule> own_rule;
  std::optional<VerifiedCall> call;

 private:
  std::optional<verify::Mismatch> finish(VerifiedCall& verified, LiveCall& live,
                                         DeviceOperators::Session& session, const Scope& scope) {
    std::optional<VerifiedCall::Verdict> verdict =
        verified.finish(session, scope, verify::Limits(live.ledger().limits));
    if (!verdict) return ++live.ledger().record.random[operation_of(*called_).op], std::nullopt;
    live.ledger().add(verdict->kernel, verdict->outcome, verdict->basis, [&] {
      ModelLocation location;
      tensorloupe::attempt([&] { location = owner_.devices_.training().locate(scope, gettid()); });
      const std::string module = location.module.value_or("");
      return module + (!location.is_backward ? "" : module.empty() ? "backward" : ", backward");
    });
    return std::move(verdict->outcome.mismatch);
  }

  static inline thread_local Pending* innermost = nullptr;

  References& owner_;
  std::shared_ptr<const Operator> called_;
  Way way_;
  Pending* outer_;
  std::string reason_;
};

const ReferenceRule& References::rule_of(const Operator& called) {
  return rules_.try_emplace(&called, called).first->second;
}

// A kernel's own threads may call operators too. Those of a reference are none of the program's.
bool References::enter(LiveCall& call, FunctionRef<void(const Scope&)> work) {
  const std::optional<Team>& team = devices_.plain().team;
  const bool is_any_running = running_.load(std::memory_order_relaxed) != 0;
  if (call.is_nested() && !(is_any_running && Pending::is_inside(Pending::Way::Inside))) return true;
  if (is_any_running && team && team->is_served_by_caller()) return false;
  if (!devices_.is_capturing()) call.locked(work);
  return true;
}

void References::begin(LiveCall& call, const Scope& scope, const Found& found, const RepeatedCall& repeated) {
  using Way = Pending::Way;
  const std::shared_ptr<const Operator>& called = found.first;
  Pending::note_inner(*called);
  PlainTensors& plain = devices_.plain();
  std::optional<ReferenceRule> own_rule;
  const ReferenceRule& rule = is_custom(*called) ? own_rule.emplace(*called) : rule_of(*called);
  bool is_random = rule.is_random;
  if (rule.has_randomness_option)
    attempt([&] { is_random = is_random || is_random_call(*called, *repeated.arguments(scope)); });
  const auto tensors = [&](const auto& visit) { return each_tensor_of(*called, repeated, visit); };
  const bool has_device = plain.learn_all(scope, tensors).has_device;
  if (called->is_verified_whole && (is_random || Pending::is_inside(Way::Whole) || !has_device)) return;
  if (is_random) ++call.ledger().record.random[operation_of(*called).op];
  const bool is_under_vmap = !is_random && !tensors([&](std::uint64_t impl) {
    return plain.kind_of(impl) != PlainTensors::Kind::Unknown ||
           mangled_class_name(*scope.memory, {impl}) != kBatchedClass;
  }) && !called->is_verified_whole;
  const Way way = is_under_vmap ? Way::Inside : !called->is_checked && has_device ? Way::Whole : Way::Alone;
  const bool is_due =
      !is_random && !is_under_vmap && call.ledger().is_due([&] { return key_of(*called, repeated, plain); });
  if (!is_due && way == Way::Alone) return;

  auto* const pending = new Pending(*this, called, way);
  call.add_sequel(*pending);
  pending->own_rule = own_rule;
  if (!is_due) return;
  pending->attempt([&] {
    if (!devices_.operators().is_complete())
      throw Error(ErrorKind::Unsupported, "this PyTorch lacks a function that is needed for that", "");
    DeviceOperators::Session session(devices_.operators(), call, scope);
    if (pending->own_rule && !session.has_cpu_kernel(found.second))
      pending->own_rule->refusal =
          "it has no kernel of its own for the CPU; the operators that it calls are verified";
    pending->call.emplace(*called, pending->own_rule ? *pending->own_rule : rule, repeated, session, scope,
                          call.modes().saves_cases);
  });
}

std::function<bool(LiveCall&)> References::for_unboxed(std::shared_ptr<const Operator> called) {
  return [this, found = Found{std::move(called), {}}](LiveCall& call) {
    return enter(call, [&](const Scope& scope) {
      with_unboxed_call(*found.first, call,
                        [&](const RepeatedCall& repeated) { begin(call, scope, found, repeated); });
    });
  };
}

// A call that cannot be read is counted as not checked.
std::function<bool(LiveCall&)> References::for_boxed(std::function<Found(LiveCall&, const Scope&)> find) {
  return [this, find = std::move(find)](LiveCall& call) {
    return enter(call, [&](const Scope& scope) {
      attempt([&] {
        const Found found = find(call, scope);
        if (found.first)
          with_boxed_call(*found.first, call, scope,
                          [&](const RepeatedCall& repeated) { begin(call, scope, found, repeated); });
      });
    });
  };
}

}  // namespace tensorloupe::torch
