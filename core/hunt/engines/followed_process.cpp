#include "core/hunt/engines/followed_process.h"

#include <algorithm>

#include "core/target/local_process.h"

namespace tensorloupe::hunt {

class FollowedProcess::StopTracer final : public RuntimeTracer {
 public:
  StopTracer(FollowedProcess& owner, Stop& stop)
      : owner_(owner), stop_(stop), debugger_(stop.context.debugger) {}

  Scope scope() override { return stop_.scope; }
  std::int64_t thread() override { return stop_.thread; }

  std::uint64_t argument(std::size_t position, const Signature& signature, int word) override {
    return convention_->argument(position, signature, word, *stop_.scope.memory);
  }
  std::uint64_t result() override { return convention_->integer_result(); }
  std::uint64_t result_address() override {
    return convention_->result_address({}).value_or(Address{}).value;
  }

  std::vector<StackFrame> backtrace() override { return stop_.backtrace(); }
  HuntModes modes() override { return owner_.modes(); }
  void carefully(FunctionRef<void()> work) override { stop_.carefully(work); }
  void add_site(Site site) override { owner_.sites_.add(std::move(site), Sites::kNoModule, true, debugger_); }
  void set_enabled(Address site, bool is_enabled) override {
    owner_.sites_.set_enabled(site, is_enabled, debugger_);
  }

  void on_return(Handler handler, bool shows_inner_calls) override {
    await({.handler = std::move(handler), .shows_inner_calls = shows_inner_calls});
  }

  void await(AwaitedCall call) override {
    call.returns_to = convention_->return_point(*stop_.scope.memory);
    owner_.calls_.add(stop_.thread, std::move(call), debugger_);
  }

  bool is_nested() override {
    const std::int64_t thread = stop_.thread;
    if (owner_.calls_.has_handler(thread)) {
      // Where a call pushes nothing, one that has jumped here has this very stack pointer, and is not over.
      const Address depth = stack_pointer(debugger_) + (owner_.cpu_ == Cpu::X86 ? 0 : -kWord);
      owner_.finish(owner_.calls_.unwind_to(thread, depth, *stop_.scope.memory, debugger_), stop_);
    }
    return owner_.calls_.has_handler(thread);
  }

  void prepare(Operation& operation) override {
    Job job = stop_.context.job();
    save_overwritten_inputs(operation, stop_.scope, most_saved_bytes(owner_.judge_.request()), job);
  }

  void check(const Operation& operation) override {
    try {
      Job job = stop_.context.job();
      check_or_skip(operation, stop_, owner_.judge_, job);
    } catch (const Cancelled&) {
      skip(operation.op, "interrupted");
      stop_.result.stop = true;
    }
  }

  void skip(const std::string& op, const std::string& reason) override { owner_.judge_.skip(op, reason); }
  void receive(const Operation& collective) override {
    Job job = stop_.context.job();
    owner_.judge_.receive(collective, stop_, job);
  }
  void hand_over(const Operation& reader, Receiver receiver) override {
    Job job = stop_.context.job();
    owner_.judge_.hand_over(reader, receiver, stop_, job);
  }
  bool is_stopping() override {
    return stop_.result.stop ||
           (owner_.judge_.finding_count() != findings_before_ && !owner_.judge_.request().never_stops);
  }

  Stop& stop() override { return stop_; }

  std::optional<std::int64_t> local_pid() override {
    const Program& program = stop_.program;
    if (!owner_.is_local_ && program.local_pid)
      owner_.is_local_ = LocalProcess::prove(*program.local_pid, *program.memory).has_value();
    return owner_.is_local_ ? program.local_pid : std::nullopt;
  }

 private:
  FollowedProcess& owner_;
  Stop& stop_;
  Debugger& debugger_;
  std::int64_t findings_before_ = owner_.judge_.finding_count();
  std::unique_ptr<CallingConvention> convention_ = CallingConvention::of(owner_.cpu_, debugger_);
};

Stop FollowedProcess::stop_of(const Program& program, Context& context) {
  symbols_.debugger = &context.debugger;
  return {context, program, symbols_, finders_, environment_};
}

HuntModes FollowedProcess::modes() const {
  HuntModes all = modes_of(judge_.request());
  all.has_traps = traps_.has_value();
  return all;
}

bool FollowedProcess::has_program(const std::vector<Module>& modules) const {
  return !program_module_ || modules.empty() || modules.front().id == program_module_;
}

// What the hunt itself needs of the C and C++ runtimes.
void FollowedProcess::add_runtime_sites(const LoadedCode& code, const Module& module, Stop& stop) {
  const auto function = [&](std::string_view name) -> std::optional<Range> {
    const std::optional<LoadedCode::Symbol> symbol = code.symbol(name);
    if (!symbol || !code.text().contains(code.place_of(*symbol))) return std::nullopt;
    return code.place_of(*symbol);
  };
  const auto add = [&](const RuntimeHook& hook) {
    for (const std::string_view name : hook.names) {
      if (const std::optional<Range> place = function(name))
        return sites_.add({*place, Site::Use::OnRequest, as_handler(hook.on_entry)}, module.id, true,
                          stop.context.debugger);
    }
  };
  for (const auto& [name, kind] : kUnwindFunctions) {
    if (const std::optional<Range> place = function(name))
      calls_.watch_unwinding(place->begin, kind, module.id);
  }
  // A child would inherit the traps, with no debugger to take them. An exec resets them.
  const RuntimeHandler mask_traps = [this](RuntimeTracer& tracer) {
    if (traps_) traps_->control().mask(tracer.stop().thread, tracer.stop().context.debugger);
  };
  for (const RuntimeHook& hook : child_hooks(mask_traps)) add(hook);
  for (const RuntimeHook& hook : traps_ ? traps_->hooks() : std::vector<RuntimeHook>()) add(hook);
  // The loader takes the first definition too.
  if (const auto symbol = environment_ ? std::nullopt : code.symbol("environ"))
    environment_ = code.place_of(*symbol).begin;
}

void FollowedProcess::search(const Module& module, Stop& stop) {
  Debugger& debugger = stop.context.debugger;
  const LoadedCode code(module.path, *stop.program.memory,
                        [&](std::uint64_t) { return debugger.process()->text_address(module); });
  cpu_ = code.cpu();
  add_runtime_sites(code, module, stop);
  for (Site& site : finders_.search(code, judge_)) {
    const bool is_enabled = site.is_on_at_first(modes());
    if (traps_) traps_->note_site(site, module.path);
    sites_.add(std::move(site), module.id, is_enabled, debugger);
  }
}

void FollowedProcess::update_code(const Program& program, Context& context) {
  Process& process = *context.debugger.process();
  symbols_ = {};
  Stop stop = stop_of(program, context);
  const std::vector<Module> modules = process.modules();
  const bool wants_traps = judge_.request().is_fast && !traps_;
  if (wants_traps) attempt([&] { cpu_ = aapcs64(context.debugger)->applies() ? Cpu::Aarch64 : cpu_; });
  if (wants_traps && cpu_ == Cpu::Aarch64) {
    judge_.add_blind_spot(kNoTraps);
  } else if (wants_traps) {
    StopTracer tracer(*this, stop);
    traps_.emplace(sites_, calls_, judge_, tracer);
  }
  if (traps_) traps_->control().on_code_loaded(stop);
  std::erase_if(modules_, [&](std::uint64_t id) {
    if (std::ranges::count(modules, id, &Module::id) != 0) return false;
    sites_.forget_module(id, context.debugger);
    calls_.forget_module(id, context.debugger);
    return true;
  });
  for (const Module& module : modules) {
    if (!program_module_) program_module_ = module.id;
    if (modules_.contains(module.id)) continue;
    try {
      search(module, stop);
    } catch (const Error& error) {
      // GDB announces a new program before it knows where that is.
      if (error.is_fault() && modules.size() == 1) continue;
      judge_.add_blind_spot(unsearched_text(module.path, error));
    }
    modules_.insert(module.id);
  }
}

// Returns whether a handler has run.
bool FollowedProcess::finish(const std::vector<AwaitedCalls::Ended>& ended, Stop& stop) {
  bool has_handled = false;
  for (const auto& [call, has_returned] : ended) {
    if (call.unmasks && traps_) traps_->control().unmask(stop.thread, stop.context.debugger);
    if (!has_returned || !call.handler) continue;
    StopTracer tracer(*this, stop);
    call.handler(tracer);
    has_handled = true;
  }
  return has_handled;
}

HitResult FollowedProcess::on_hit(const Program& program, Context& context) {
  Stop stop = stop_of(program, context);
  Debugger& debugger = context.debugger;
  const Address place = program_counter(debugger);
  if (const Site* const site = sites_.at(place)) {
    StopTracer tracer(*this, stop);
    site->on_entry(tracer);
    return stop.result;
  }
  const auto ended = calls_.on_hit(program.thread_id, *stop.scope.memory, debugger);
  if (ended.empty() && calls_.give_up_if_costly(program.thread_id, place, debugger))
    judge_.add_blind_spot("a thread trapped in deeply recursive code, and has run without traps since");
  // A breakpoint that has served stays for the next call.
  if (!finish(ended, stop)) calls_.release(place, debugger);
  return stop.result;
}

HitResult FollowedProcess::on_signal(const Program& program, Context& context) {
  Stop stop = stop_of(program, context);
  if (traps_) traps_->on_signal(stop);
  return stop.result;
}

}  // namespace tensorloupe::hunt
