#pragma once

#include "core/agent/traps.h"
#include "core/agent/x86_64/program_signals.h"
#include "core/hunt/engines/trap_judge.h"

namespace tensorloupe::agent {

// The handler judges a trap, and has the thread run a copy of the instruction with its traps masked. A worker
// that traps for a library's operation *snoozes*: it stays masked until that ends, and a signal of ours wakes
// it.
class SseTraps final : public Traps {
 public:
  explicit SseTraps(Agent& agent) : agent_(agent), signals_(agent) {}

  bool has_hooks_in(const std::string& module) const override;
  std::vector<Hook> hooks_in(const LoadedCode& code) override;
  void note_site(const Site& site, const std::string& module) override {
    if (site.use == Site::Use::Always) checked_modules_.insert(module);
  }
  void start(bool has_all_hooks) override;
  std::uint32_t begin_operation() override;
  void end_operation(std::uint32_t masks) override;
  void* on_signal(int number, siginfo_t& sent, ucontext_t& context) override;
  ThreadStart on_thread_start(void* argument) override;
  void on_thread_end() override;
  void after_fork_in_child() override;

 private:
  // A thread takes it before a sanitizer's malloc would work there, so it is not on the heap.
  struct NewThread {
    std::atomic<bool> is_taken;
    ThreadStart start;
    bool blocks_signal;
    bool is_librarys;  // OpenMP may give it the masks of the thread that it works for.
  };

  void begin_thread(bool blocks_signal);
  void unmask() const;
  void wake(std::int64_t thread, bool is_first) const;
  void snooze();
  bool take_trap(ucontext_t& context);
  std::optional<Address> judge_trap(const ucontext_t& context, std::uint32_t masks);
  Address masked_copy(const hunt::Instruction& instruction, Address place, std::uint32_t masks);
  void on_new_thread(Call& call);
  void on_environment(Call& call) const;
  void on_raise(Call& call);

  Agent& agent_;
  ProgramSignals signals_;
  hunt::TrapJudge trap_judge_;
  std::array<NewThread, 256> new_threads_{};
  bool has_started_ = false;
  std::set<std::string> checked_modules_;
  std::map<Address, std::int64_t> counts_;
  std::map<std::tuple<Address, std::string, std::uint32_t>, std::pair<Address, std::unique_ptr<CodeBlock>>>
      copies_;
  std::set<std::int64_t> snoozers_;
  std::atomic<bool> has_snoozers_ = false;
  std::atomic<std::int64_t> operations_ = 0;  // That are running.
};

}  // namespace tensorloupe::agent
