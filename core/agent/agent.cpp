#include "core/agent/agent.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/agent/traps.h"
#include "core/hunt/engines/children.h"
#include "core/hunt/engines/trap_judge.h"
#include "core/hunt/report/ranks.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::agent {

using AtFinding = hunt::AgentPlan::AtFinding;

Agent::Agent(const Preload& given)
    : preload(given),
      plan(hunt::parse_plan(given.channel->plan.data())),
      code(*memory, {reinterpret_cast<std::uintptr_t>(given.call_entry)}),
      pid(getpid()) {
  begin_part(false, std::nullopt);
  if (plan.request.is_fast && !hunt::is_helper(preload.program)) {
    traps = Traps::make(*this);
    if (traps == nullptr) part_->judge().add_blind_spot(hunt::kNoTraps);
  }
  const hunt::Request& request = plan.request;
  const bool may_stop = plan.at_finding == AtFinding::Stop || plan.at_finding == AtFinding::AwaitDebugger;
  modes.has_traps = traps != nullptr;
  modes.verifies = request.verifies_every != 0;
  modes.may_lag = request.follows && !may_stop && !request.to && !request.against && !request.with_ranges;
}

void Agent::begin_part(bool is_tracing, std::optional<std::int64_t> rank) {
  hunt::Request request = plan.request;
  for (std::optional<std::string>* folder : {&request.to, &request.against}) {
    if (!is_tracing) folder->reset();
    if (*folder && rank) *folder = hunt::trace_folder(**folder, *rank);
  }
  const std::vector<std::string> blind_spots =
      part_ ? part_->judge().summary().blind_spots : std::vector<std::string>();
  part_ = std::make_unique<Part>(preload, plan, std::move(request), finders_);
  for (const std::string& spot : blind_spots) part_->judge().add_blind_spot(spot);
  counter_ = &part_->counter();
}

std::optional<std::int64_t> Agent::rank() const {
  const auto value_of = [&](const char* name) -> const char* {
    const std::string start = std::string(name) + "=";
    for (char** entry = *preload.environment; entry != nullptr && *entry != nullptr; ++entry) {
      if (std::string_view(*entry).starts_with(start)) return *entry + start.size();
    }
    return nullptr;
  };
  const std::optional<hunt::Rank> own =
      plan.has_trace_for_each_rank ? hunt::own_rank(value_of) : std::nullopt;
  return own ? std::optional(own->number) : std::nullopt;
}

// The first process to compute has the trace, or the first of each rank. A data loader's fork never has.
hunt::Judge* Agent::judge_of_operations() {
  if (!plan.request.to && !plan.request.against) return &part_->judge();
  if (!is_tracer_) {
    const std::optional<std::int64_t> own = rank();
    auto& claims = preload.channel->has_tracer;
    is_tracer_ =
        !(is_fork_ && own == parents_rank_) && !claims[(own.value_or(-1) + 1) % claims.size()].exchange(true);
    if (is_tracer_ == true) part_->send_summary();
    if (is_tracer_ == true) begin_part(true, own);
  }
  return is_tracer_ == true ? &part_->judge() : nullptr;
}

bool Agent::pass(LiveCall::Tensors outputs, LiveCall::Tensors inputs, const Team* team) {
  if (needs_every_operation_.load(std::memory_order_relaxed)) return false;
  if (!watched_.is_empty()) {
    const auto is_apart = [&](const LiveTensor& one) {
      return !watched_.may_overlap({{one.data}, one.extent()});
    };
    if (!inputs(is_apart) || !outputs(is_apart)) return false;
  }
  bool is_remembered = false;
  const auto check = [&](LiveTensor& output) {
    is_remembered = is_remembered || remembered_.may_overlap({{output.data}, output.extent()});
    return is_healthy(output, plan.request.when, team);
  };
  if (!outputs(check)) return false;
  passed_.fetch_add(1, std::memory_order_relaxed);
  counter_.load(std::memory_order_relaxed)->fetch_add(1, std::memory_order_relaxed);
  if (is_remembered) forget(outputs);
  return true;
}

// One that has been cleared may still come back, from a tensor that is only remembered.
bool Agent::may_have_suspects(LiveCall::Tensors tensors) {
  const auto has_none = [&](LiveTensor& tensor) {
    const Range range{{tensor.data}, tensor.extent()};
    return !watched_.may_overlap(range) &&
           (!remembered_.may_overlap(range) || is_healthy(tensor, plan.request.when, nullptr));
  };
  return has_had_suspect_.load(std::memory_order_relaxed) && !tensors(has_none);
}

bool Agent::needs_only_finiteness() const {
  using enum ElementTest::Kind;
  const ElementTest::Kind kind = plan.request.when ? plan.request.when->test.kind : Nonfinite;
  return !needs_every_operation_ && (kind == Nonfinite || kind == Nan || kind == Inf);
}

void Agent::locked(FunctionRef<void()> work) {
  ThreadState& thread = preload.thread();
  workspace.lock(thread);
  const QuietFloats quiet(true);
  try {
    work();
  } catch (const std::exception& exception) {
    fail(exception);
  }
  workspace.unlock(thread);
}

// With masks in the program, this is too frequent for the workspace, and needs none.
void Agent::forget(LiveCall::Tensors outputs) {
  locked([&] {
    outputs([&](const LiveTensor& output) {
      const std::int64_t extent = output.extent();
      if (extent != 0) part_->judge().forget({{output.data}, extent}, extent == output.byte_count());
      return true;
    });
  });
}

void Agent::fail(const std::exception& exception) {
  is_off_ = true;
  try {
    part_->send("error", as_error(exception).what());
  } catch (const std::exception&) {
    preload.append(hunt::Record::Failed, exception.what());
  }
}

bool Agent::judging(FunctionRef<void()> work) {
  bool has_finding = false;
  workspace.run(preload.thread(), [&] {
    // No thread goes on beside one that is held.
    has_finding = is_held_;
    if (is_held_ || !is_hunting()) return;
    try {
      memory->forget_pages();
      part_->count_healthy(passed_.exchange(0));
      work();
      has_finding = part_->send_messages();
      remembered_.set(part_->judge().remembered(RememberedRanges::kMost));
      watched_.set(part_->judge().watched(RememberedRanges::kMost));
      has_had_suspect_ = part_->judge().has_had_suspect();
      needs_every_operation_ = plan.request.to || plan.request.against || plan.request.with_ranges ||
                               (plan.request.name && !preload.channel->has_matched_name);
      is_held_ = has_finding && plan.at_finding == AtFinding::Hold;
      if (has_finding && plan.at_finding == AtFinding::Leave) is_off_ = true;
    } catch (const std::exception& exception) {
      fail(exception);
    }
  });
  return has_finding && heed_finding();
}

bool Agent::heed_finding() {
  const bool awaits_debugger = plan.at_finding == AtFinding::AwaitDebugger;
  // Under Yama, this lets the hunt's children attach.
  if (awaits_debugger) prctl(PR_SET_PTRACER, plan.hunt_pid, 0, 0, 0);
  const auto must_wait = [&] {
    return plan.at_finding == AtFinding::Hold || (awaits_debugger && preload.channel->debugged_pid != pid);
  };
  constexpr timespec kPause{0, 10'000'000};
  // It is no point of cancellation this way.
  while (must_wait() && is_hunting() && (kill(static_cast<pid_t>(plan.hunt_pid), 0) == 0 || errno != ESRCH))
    syscall(SYS_nanosleep, &kPause, nullptr);
  if (must_wait()) is_off_ = true;
  return is_hunting();
}

void Agent::search(const LoadedModule& module) {
  std::unique_ptr<ModuleHooks>& placed = hooks_[module.key];
  const std::string path = code.module_at({module.begin});
  const bool has_trap_hooks = traps != nullptr && traps->has_hooks_in(path);
  if (!module.is_marked && !has_trap_hooks) return;
  hunt::Judge& judge = part_->judge();
  try {
    const LoadedCode loaded(path, *memory,
                            [&](std::uint64_t offset) { return Address{module.bias + offset}; });
    std::vector<Hook> hooks = has_trap_hooks ? traps->hooks_in(loaded) : std::vector<Hook>();
    for (Site& site : finders_.search(loaded, judge)) {
      if (traps != nullptr) traps->note_site(site, path);
      const bool is_on = site.is_on_at_first(modes) || site.use == Site::Use::OnlyAgent;
      if (!is_on) site.shortcut = nullptr, site.on_entry = nullptr;
      if (is_on || (modes.verifies && site.verifier)) hooks.push_back({std::move(site)});
    }
    const Range place{{module.begin}, static_cast<std::int64_t>(module.end - module.begin)};
    if (!hooks.empty())
      placed = std::make_unique<ModuleHooks>(place, std::move(hooks), preload.call_entry, judge, path);
    if (!placed || placed->are_all_placed()) return;
  } catch (const Error& error) {
    judge.add_blind_spot(hunt::unsearched_text(path, error));
  }
  if (has_trap_hooks) has_all_trap_hooks_ = false;
}

void Agent::add_site(Site site) {
  const Range place = site.code;
  added_hooks_.emplace_back(place, std::vector<Hook>{{std::move(site)}}, preload.call_entry, part_->judge(),
                            code.module_at(place.begin));
}

void Agent::on_modules(std::span<const LoadedModule> modules) {
  judging([&] {
    code.update(modules);
    std::erase_if(hooks_, [&](const auto& entry) {
      return std::ranges::count(modules, entry.first, &LoadedModule::key) == 0 ||
             (entry.second && !entry.second->are_in_place());
    });
    for (const LoadedModule& module : modules) {
      if (!hooks_.contains(module.key)) search(module);
    }
  });
  if (traps != nullptr) traps->start(has_all_trap_hooks_);
}

// The parent speaks for all that was before.
void Agent::after_fork_in_child() {
  pid = getpid();
  passed_ = 0;
  preload.thread().has_team = false;
  if (traps != nullptr) traps->after_fork_in_child();
  judging([&] {
    is_fork_ = true;
    for (const auto& finder : finders_.all()) finder->after_fork();
    is_tracer_.reset();
    parents_rank_ = rank();
    begin_part(false, std::nullopt);
  });
}

void Agent::on_exit() {
  if (getpid() != pid || preload.thread().is_inside) return;
  if (traps != nullptr) traps->on_thread_end();
  judging([&] { part_->send_summary(); });
}

ThreadSite::ThreadSite(Agent& agent, const Registers& registers)
    : ProgramSite(agent.scope(), own_thread_id(), agent.finders_,
                  Address{reinterpret_cast<std::uintptr_t>(agent.preload.environment)}),
      agent_(agent),
      registers_(registers) {}

std::vector<StackFrame> ThreadSite::backtrace() const {
  return agent_.code.backtrace(past && has_left() ? past->return_addresses : agent_.code.places(registers_));
}

std::vector<SourceFrame> ThreadSite::python_frames() const {
  return past ? past->python : ProgramSite::python_frames();
}

std::string ThreadSite::node_name(const std::vector<StackFrame>& callers) const {
  return past && callers.empty() ? past->node_name : ProgramSite::node_name(callers);
}

// Whoever has recorded a call has seen to its history.
void ThreadSite::note_output(Address object, double largest) const {
  if (!past) ProgramSite::note_output(object, largest);
}

// The names of today's frames would mislead.
std::vector<std::string> ThreadSite::variable_names(
    const std::vector<const hunt::OpenedTensor*>& tensors) const {
  return has_left() ? std::vector<std::string>(tensors.size()) : ProgramSite::variable_names(tensors);
}

bool ThreadSite::carefully(FunctionRef<void()> work) const {
  const OwnMemory::Care care(*agent_.memory);
  return attempt(work);
}

}  // namespace tensorloupe::agent
