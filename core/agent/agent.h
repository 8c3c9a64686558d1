#pragma once

#include "core/agent/hooks.h"
#include "core/agent/own_code.h"
#include "core/agent/own_memory.h"
#include "core/agent/part.h"
#include "core/agent/quick_check.h"
#include "core/agent/workspace.h"
#include "core/hunt/engines/program_site.h"

namespace tensorloupe::agent {

class Traps;

// The hunt inside one process. It is never destroyed, as the program's threads may outlast any destructor.
class Agent {
 public:
  explicit Agent(const Preload& given);

  bool is_hunting() const {
    return !is_off_.load(std::memory_order_relaxed) &&
           !preload.channel->is_off.load(std::memory_order_relaxed);
  }

  // LiveCall's.
  bool pass(LiveCall::Tensors outputs, LiveCall::Tensors inputs, const Team* team);
  bool may_have_suspects(LiveCall::Tensors tensors);
  bool needs_only_finiteness() const;
  void locked(FunctionRef<void()> work);

  // Does work that needs the judge, unless the hunt has ended. An exception ends it, for this process. After
  // a finding, this does what the plan says, and returns whether the caller is to stop for a debugger.
  bool judging(FunctionRef<void()> work);

  // These are for that work. The second is null if this process is left out of a trace.
  Part& part() { return *part_; }
  hunt::Judge* judge_of_operations();
  void add_site(Site site);
  Scope scope() { return {memory, &code}; }

  void on_modules(std::span<const LoadedModule> modules);
  void after_fork_in_child();
  void on_exit();

  const Preload& preload;
  const hunt::AgentPlan plan;
  HuntModes modes = hunt::modes_of(plan.request);
  Workspace workspace;
  std::shared_ptr<OwnMemory> memory = std::make_shared<OwnMemory>();
  OwnCode code;
  Traps* traps = nullptr;  // Under --fast.
  std::atomic<pid_t> pid;  // Another one shows a child of vfork, which must change nothing.

 private:
  friend class ThreadSite;

  void begin_part(bool is_tracing, std::optional<std::int64_t> rank);
  std::optional<std::int64_t> rank() const;
  void search(const LoadedModule& module);
  void forget(LiveCall::Tensors outputs);
  void fail(const std::exception& exception);
  bool heed_finding();

  hunt::Finders finders_;
  std::unique_ptr<Part> part_;
  std::map<std::uint64_t, std::unique_ptr<ModuleHooks>> hooks_;  // By key. Null for a module with none.
  std::deque<ModuleHooks> added_hooks_;
  std::optional<bool> is_tracer_;
  bool has_all_trap_hooks_ = true;
  bool is_fork_ = false;
  bool is_held_ = false;
  std::optional<std::int64_t> parents_rank_;

  RememberedRanges remembered_;
  RememberedRanges watched_;
  std::atomic<bool> has_had_suspect_ = false;
  std::atomic<bool> is_off_ = false;
  std::atomic<bool> needs_every_operation_ = true;
  std::atomic<std::atomic<std::int64_t>*> counter_ = nullptr;
  alignas(64) std::atomic<std::int64_t> passed_ = 0;  // That the judge has not been told of.
};

// The thread that is at work in the agent, as it was with these registers.
class ThreadSite final : public hunt::ProgramSite {
 public:
  ThreadSite(Agent& agent, const Registers& registers);

  std::vector<StackFrame> backtrace() const override;
  bool carefully(FunctionRef<void()> work) const override;

  std::vector<SourceFrame> python_frames() const override;
  std::string node_name(const std::vector<StackFrame>& callers) const override;
  Progress progress() const override { return past ? past->progress : ProgramSite::progress(); }
  ModelLocation location() const override { return past ? past->location : ProgramSite::location(); }
  void note_output(Address object, double largest) const override;
  std::vector<std::string> variable_names(
      const std::vector<const hunt::OpenedTensor*>& tensors) const override;

  std::optional<PastCall> past;

 private:
  bool has_left() const { return past && !past->is_at_hand; }

  Agent& agent_;
  Registers registers_;
};

}  // namespace tensorloupe::agent
