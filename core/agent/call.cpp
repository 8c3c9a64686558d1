#include "core/agent/call.h"

#include "core/agent/traps.h"

namespace tensorloupe::agent {

static_assert(sizeof(Call) <= sizeof(CallFrame::agents_own) && std::is_trivially_destructible_v<Call>);

class Call::CallTracer final : public Tracer {
 public:
  explicit CallTracer(Call& call) : call_(call), agent_(call.agent_), site_(agent_, call.registers()) {}

  Scope scope() override { return site_.scope; }
  std::int64_t thread() override { return site_.thread; }
  std::vector<StackFrame> backtrace() override { return site_.backtrace(); }
  HuntModes modes() override { return agent_.modes; }
  void carefully(FunctionRef<void()> work) override { site_.carefully(work); }
  std::uint64_t argument(std::size_t position, const Signature& signature, int word) override {
    return call_.argument(position, signature, word);
  }
  std::uint64_t result_address() override { return call_.result_address(); }
  std::uint64_t result() override { return call_.result(); }
  void add_site(Site site) override { agent_.add_site(std::move(site)); }
  void set_enabled(Address /*site*/, bool /*is_enabled*/) override {}
  bool is_nested() override { return call_.is_nested(); }
  bool is_stopping() override { return false; }
  void recall(const PastCall& call) override { site_.past = call; }

  void on_return(Handler handler, bool shows_inner_calls) override {
    if (call_.has_begun_) return void(at_once = std::move(handler));
    call_.on_return_ = new Handler(std::move(handler));
    call_.await(!shows_inner_calls);
  }

  void prepare(Operation& operation) override {
    hunt::save_overwritten_inputs(operation, site_.scope, hunt::most_saved_bytes(agent_.plan.request), job_,
                                  call_.has_begun_ ? SavedInputs::memory_of(call_.saved_) : nullptr);
  }

  void check(const Operation& operation) override {
    if (hunt::Judge* const judge = agent_.judge_of_operations())
      return check_or_skip(operation, site_, *judge, job_);
    skip(operation.op, "a trace is of one process, or of one for each rank, and this is another");
  }

  bool check_as_mask(const Operation& operation, const std::vector<Extremes>& inputs,
                     const Extremes& output) override {
    return agent_.needs_only_finiteness() && agent_.part().judge().check_as_mask(operation, inputs, output);
  }

  void skip(const std::string& op, const std::string& reason) override {
    agent_.part().judge().skip(op, reason);
  }
  void report_wrong(const Operation& operation, const verify::Mismatch& mismatch, bool was_checked) override {
    agent_.part().judge().report_wrong(operation, mismatch, was_checked, site_, job_);
  }
  void skip_verifying(const std::string& op, const std::string& reason) override {
    agent_.part().judge().skip_verifying(op, reason);
  }
  void receive(const Operation& collective) override {
    if (hunt::Judge* const judge = agent_.judge_of_operations()) judge->receive(collective, site_, job_);
  }
  void hand_over(const Operation& reader, Receiver receiver) override {
    agent_.part().judge().hand_over(reader, receiver, site_, job_);
  }

  Handler at_once;  // For a return that is past.

 private:
  Call& call_;
  Agent& agent_;
  ThreadSite site_;
  Job job_{nullptr, 1};
};

Call* Call::if_live(Call* awaited, const void* here) {
  return std::greater()(static_cast<const void*>(awaited), here) && awaited->seal_ == awaited ? awaited
                                                                                              : nullptr;
}

bool Call::is_in_operation(const ThreadState& thread, const void* here) {
  const Call* const call = if_live(thread.awaited, here);
  return call != nullptr && call->is_hiding_;
}

Action Call::on_entry(Agent& agent, CallFrame& frame) {
  const Hook& hook = *frame.hook;
  frame.original = hook.original.value;
  ThreadState& thread = agent.preload.thread();
  if ((thread.is_inside || !agent.is_hunting()) && !hook.outlasts_hunt) return Action::Pass;
  Call& call = *new (frame.agents_own.data()) Call(agent, frame, if_live(thread.awaited, frame.base));
  const Site& site = hook.site;
  if (agent.modes.verifies && site.verifier && !site.verifier(call)) return Action::Pass;
  if (site.shortcut || site.on_entry)
    site.shortcut ? site.shortcut->enter(call) : call.consult(site.on_entry);
  call.has_begun_ = true;
  if (call.action_ != Action::Await && call.sequel_ == nullptr) return call.action_;
  if (call.action_ != Action::Await) call.is_hiding_ = call.is_nested();
  call.seal_ = thread.awaited = &call;
  if (agent.traps != nullptr && call.is_hiding_ && !call.is_nested())
    call.masked_traps_ = agent.traps->begin_operation();
  return Action::Await;
}

void Call::on_return(CallFrame& frame) {
  std::launder(reinterpret_cast<Call*>(frame.agents_own.data()))->end(true);
}

void Call::on_unwind(ThreadState& thread) {
  if (Call* const call = if_live(thread.awaited, __builtin_frame_address(0))) call->end(false);
}

void Call::end(bool has_returned) {
  agent_.preload.thread().awaited = outer_;
  seal_ = nullptr;
  if (on_return_ != nullptr) {
    consult([&](Tracer& tracer) {
      const std::unique_ptr<Tracer::Handler> handler(on_return_);
      if (has_returned) (*handler)(tracer);
    });
  } else if (action_ == Action::Await) {
    frame_.hook->site.shortcut->leave(*this, has_returned);
  }
  if (sequel_ != nullptr) {
    if (agent_.traps != nullptr && !masked_traps_) masked_traps_ = agent_.traps->begin_operation();
    sequel_->run(*this, has_returned);
  }
  if (saved_ != nullptr) saved_->give_back();
  if (masked_traps_) agent_.traps->end_operation(*masked_traps_);
}

void Call::await(bool hides) {
  action_ = Action::Await;
  is_hiding_ = hides || is_nested();
}

void Call::return_with(std::uint64_t value) {
  action_ = Action::Return;
  frame_.results[0] = value;
}

std::uint64_t Call::argument(std::size_t position, const Signature& signature, int word) const {
  const auto [kind, index, is_indirect] = place_of_argument(kOwnCpu, position, signature, word);
  const std::uint64_t held = kind == ArgumentPlace::Kind::Register ? frame_.arguments[index]
                             : kind == ArgumentPlace::Kind::Stack
                                 ? frame_.base[2 + index]
                                 : frame_.float_arguments[std::size_t{2} * index];
  return is_indirect ? load(held + (word * kWord)) : held;
}

CallOut Call::repeated() const {
  CallOut again{frame_.original};
  auto* const rest = std::ranges::copy(frame_.arguments, again.arguments.begin()).out;
  std::copy_n(frame_.base + 2, again.arguments.end() - rest, rest);
  again.return_into(result_address());
  for (std::size_t i = 0; i < again.floats.size(); ++i) again.floats[i] = frame_.float_arguments[2 * i];
  return again;
}

LiveCall* Call::outer(const Shortcut& owner) const {
  return outer_ != nullptr && outer_->frame_.hook->site.shortcut.get() == &owner ? outer_ : nullptr;
}

void Call::save(const LiveTensor& input) {
  if (saved_ == nullptr) saved_ = SavedInputs::take(hunt::most_saved_bytes(agent_.plan.request));
  if (saved_ != nullptr) saved_->add(input, usable_team());
}

void Call::call_out(CallOut& call) {
  agent_.workspace.unlocked([&] { agent_.preload.call_out(call); });
}

void Call::note_team() {
  bool& has_team = agent_.preload.thread().has_team;
  has_team = has_team || team->is_led_by_caller();
}

void Call::forget_saved() {
  if (saved_ != nullptr) saved_->clear();
}

void Call::consult(FunctionRef<void(Tracer&)> handler) {
  const bool stops = agent_.judging([&] {
    CallTracer tracer(*this);
    handler(tracer);
    if (tracer.at_once) tracer.at_once(tracer);
  });
  if (stops) agent_.preload.stop_in(&frame_);
}

}  // namespace tensorloupe::agent
