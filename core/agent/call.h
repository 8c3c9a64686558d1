#pragma once

#include "core/agent/agent.h"
#include "core/agent/saved_inputs.h"

namespace tensorloupe::agent {

// One call of a hooked function. It lives in its CallFrame, and needs no destructor.
class Call final : public LiveCall {
 public:
  // What the preloaded library calls.
  static Action on_entry(Agent& agent, CallFrame& frame);
  static void on_return(CallFrame& frame);
  static void on_unwind(ThreadState& thread);

  // Whether the thread is in a call that hides its inner ones. `here` is on its stack.
  static bool is_in_operation(const ThreadState& thread, const void* here);

  std::uint64_t argument(std::size_t position, const Signature& signature = {}, int word = 0) const override;
  std::uint64_t result_address() const override { return frame_.result_address(); }
  std::uint64_t result() const override { return frame_.results[0]; }
  bool is_nested() const override { return outer_ != nullptr && outer_->is_hiding_; }
  using LiveCall::await;
  void await(bool hides) override;
  void add_sequel(Sequel& sequel) override { sequel_ = &sequel; }
  CallOut repeated() const override;
  LiveCall* outer(const Shortcut& owner) const override;
  void save(const LiveTensor& input) override;
  void forget_saved() override;
  bool pass(Tensors outputs, Tensors inputs) override { return agent_.pass(outputs, inputs, usable_team()); }
  bool measure(LiveTensor& tensor) override { return is_healthy(tensor, std::nullopt, usable_team()); }
  bool may_have_suspects(Tensors tensors) override { return agent_.may_have_suspects(tensors); }
  void note_team() override;
  const Team* usable_team() const override { return agent_.preload.thread().has_team ? team : nullptr; }
  void consult(FunctionRef<void(Tracer&)> handler) override;
  void locked(FunctionRef<void(const Scope&)> work) override {
    agent_.locked([&] { work(agent_.scope()); });
  }
  void call_out(CallOut& call) override;
  std::vector<Address> return_addresses() override { return agent_.code.places(registers()); }
  void count_waiting(std::int64_t more) override { agent_.preload.channel->waiting += more; }
  verify::Ledger& ledger() override { return agent_.part().judge().ledger(); }
  HuntModes modes() const override { return agent_.modes; }
  bool is_hunting() const override { return agent_.is_hunting(); }
  bool needs_only_finiteness() const override { return agent_.needs_only_finiteness(); }
  void return_with(std::uint64_t value) override;
  void replace_argument(std::size_t position, std::uint64_t value) override {
    frame_.arguments.at(position) = value;
  }
  void rewind() override { has_begun_ = false; }

  // For the agent's own hooks.
  template <class Function>
  Function* original() const {
    return reinterpret_cast<Function*>(frame_.original);  // NOLINT(performance-no-int-to-ptr)
  }
  Registers registers() const { return frame_.registers(frame_.hook->site.code.begin.value); }

 private:
  class CallTracer;

  Call(Agent& agent, CallFrame& frame, Call* outer) : agent_(agent), frame_(frame), outer_(outer) {}

  // A longjmp, or a change of stacks, may have left the thread's last call behind.
  static Call* if_live(Call* awaited, const void* here);

  void end(bool has_returned);

  Agent& agent_;
  CallFrame& frame_;
  Call* outer_;
  const Call* seal_ = nullptr;  // Itself, while it is awaited.
  SavedInputs* saved_ = nullptr;
  Tracer::Handler* on_return_ = nullptr;
  Sequel* sequel_ = nullptr;
  std::optional<std::uint32_t> masked_traps_;
  Action action_ = Action::Pass;
  bool is_hiding_ = false;  // Or is in one that is.
  bool has_begun_ = false;
};

}  // namespace tensorloupe::agent
