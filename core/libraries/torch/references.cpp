#include "core/libraries/torch/references.h"

#include "core/adapters/kit/rtti.h"
#include "core/libraries/torch/verified_call.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::torch {
namespace {

// What decides whether a call is verified, and how.
struct CallOutline {
  std::uint64_t key = 0;  // Of its dtypes, its devices and its shapes.
  bool has_device = false;
  bool is_under_vmap = false;
};

CallOutline outline_of(const Operator& called, const RepeatedCall& call, PlainTensors& plain,
                       const Scope& scope) {
  CallOutline outline;
  const auto add = [&](std::uint64_t impl) {
    if (plain.kind_of(impl) == PlainTensors::Kind::Unknown) plain.learn(scope, {impl});
    const PlainTensors::Kind kind = plain.kind_of(impl);
    LiveTensor tensor;
    if (kind == PlainTensors::Kind::Unknown) {
      outline.is_under_vmap =
          outline.is_under_vmap || mangled_class_name(*scope.memory, {impl}) == kBatchedClass;
    } else if (kind != PlainTensors::Kind::Undefined && plain.read(impl, kind, tensor)) {
      outline.has_device = outline.has_device || tensor.is_on_device;
      outline.key =
          verify::mixed(outline.key, reinterpret_cast<std::uintptr_t>(tensor.dtype) + plain.device_of(impl));
      for (const std::int64_t length : tensor.shape()) outline.key = verify::mixed(outline.key, length);
    }
    return true;
  };
  for (std::size_t i = 0; i < called.schema.arguments.size(); ++i) {
    if (called.schema.arguments[i].is_tensor) call.each_tensor(i, add);
  }
  return outline;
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

  // Returns whether the call around this one is of the same operator.
  static bool note_inner(const Operator& called) {
    const bool is_same = innermost != nullptr && innermost->called_->meaning == called.meaning;
    if (is_same && is_inside(Way::Inside)) innermost->reason_.clear();
    return is_same;
  }

  // An Error ends the verification.
  void attempt(FunctionRef<void()> step) {
    try {
      step();
    } catch (const Error& error) {
      call.reset();
      has_no_values_ = error.kind() == ErrorKind::Undefined;
      if (has_no_values_) return;
      (outer_ != nullptr && outer_->way_ == Way::Whole ? outer_->inner_reason_ : reason_) = error.what();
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
      if (has_no_values_) reason_ = inner_reason_;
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

  std::optional<VerifiedCall> call;

 private:
  std::optional<verify::Mismatch> finish(VerifiedCall& verified, LiveCall& live,
                                         DeviceOperators::Session& session, const Scope& scope) {
    std::optional<VerifiedCall::Verdict> verdict =
        verified.finish(session, scope, verify::Limits(live.ledger().limits), live.usable_team());
    if (!verdict) return ++live.ledger().record.random[operation_of(*called_).op], std::nullopt;
    live.ledger().add(verdict->kernel, verdict->outcome, verdict->basis, [&] {
      ModelLocation location;
      tensorloupe::attempt([&] { location = owner_.devices_.training().locate(scope, own_thread_id()); });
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
  std::string inner_reason_;  // It counts if this call has nothing of its own to verify.
  bool has_no_values_ = false;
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
  const CallOutline outline = outline_of(*called, repeated, devices_.plain(), scope);
  const bool is_repeated = running_ != 0 && Pending::note_inner(*called);
  ReferenceRule rule = is_custom(*called) ? ReferenceRule(*called) : rule_of(*called);
  bool is_random = rule.is_random;
  if (rule.has_randomness_option && !std::exchange(is_random, true))
    attempt([&] { is_random = is_random_call(*called, *repeated.arguments(scope)); });
  // Autocast calls it a second time.
  if (called->is_verified_whole && (is_random || is_repeated || !outline.has_device || outline.is_under_vmap))
    return;
  if (is_random) ++call.ledger().record.random[operation_of(*called).op];
  const Way way = outline.is_under_vmap && !is_random                                 ? Way::Inside
                  : is_custom(*called) || (!called->is_checked && outline.has_device) ? Way::Whole
                                                                                      : Way::Alone;
  const bool is_due = !is_random && way != Way::Inside && call.ledger().is_due([&] {
    return verify::mixed(outline.key, is_custom(*called) ? found.second.value
                                                         : reinterpret_cast<std::uintptr_t>(called.get()));
  });
  if (!is_due && way == Way::Alone) return;

  auto* const pending = new Pending(*this, called, way);
  call.add_sequel(*pending);
  devices_.plain().lend_team(call);
  if (!is_due) return;
  pending->attempt([&] {
    if (!devices_.operators().can_verify())
      throw no_reference("this PyTorch lacks a function that is needed for that");
    DeviceOperators::Session session(devices_.operators(), call, scope);
    if (is_custom(*called) && !session.has_cpu_kernel(found.second))
      rule.refusal = "it has no kernel of its own for the CPU";
    pending->call.emplace(*called, rule, repeated, session, scope, call.modes().saves_cases);
  });
}

std::function<bool(LiveCall&)> References::for_unboxed(const std::shared_ptr<const Operator>& called) {
  return [this, found = Found{called, {}}](LiveCall& call) {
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
