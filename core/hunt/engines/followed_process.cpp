#include "core/hunt/engines/followed_process.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/library.h"
#include "core/base/text.h"
#include "core/hunt/engines/child_hooks.h"
#include "core/target/local_process.h"

namespace tensorloupe::hunt {
namespace {

template <class Key, class Result, class Find>
Result cached(std::map<Key, Result>& known, const Key& key, const Find& find) {
  const auto found = known.find(key);
  return found != known.end() ? found->second : known[key] = find();
}

}  // namespace

TypePtr FollowedProcess::SymbolCache::find_type(const std::string& name) {
  return cached(types_, name, [&] { return debugger->find_type(name); });
}

std::optional<Address> FollowedProcess::SymbolCache::find_symbol(const std::string& name) {
  return cached(addresses_, name, [&] { return debugger->find_symbol(name); });
}

std::optional<std::string> FollowedProcess::SymbolCache::symbol_at(Address address) {
  return cached(names_, address, [&] { return debugger->symbol_at(address); });
}

class FollowedProcess::StopTracer final : public RuntimeTracer {
 public:
  StopTracer(FollowedProcess& owner, Stop& stop)
      : owner_(owner), stop_(stop), debugger_(stop.context.debugger) {}

  Scope scope() override { return stop_.scope; }

  std::uint64_t read_register(const std::string& name) override {
    const std::optional<std::uint64_t> value =
        cached(registers_, name, [&] { return debugger_.read_register(name); });
    if (!value) throw Error(ErrorKind::Unsupported, "the debugger has no register " + name, "hunt on x86-64");
    return *value;
  }

  std::vector<StackFrame> backtrace() override { return stop_.backtrace(); }
  void set_enabled(Address site, bool is_enabled) override {
    owner_.calls_.set_enabled(site, is_enabled, debugger_);
  }

  void on_return(Handler handler) override { await(std::move(handler), false); }

  void on_return_around(Handler handler) override {
    await_call({.handler = std::move(handler), .is_around = true});
  }

  bool is_nested() override {
    const std::int64_t thread = stop_.program.thread_id;
    if (owner_.calls_.has_handler(thread))
      owner_.end_calls(Address{read_register("sp")}, std::nullopt, stop_);
    return owner_.calls_.has_handler(thread);
  }

  void prepare(Operation& operation) override {
    Job job = stop_.context.job();
    save_overwritten_inputs(operation, stop_.scope, job);
  }

  void check(const Operation& operation) override {
    try {
      Job job = stop_.context.job();
      owner_.judge_.check(operation, stop_, job);
    } catch (const Error& error) {
      // A trace with a gap would mislead.
      if (error.kind() == ErrorKind::BadFile) throw;
      skip(operation.op, error.what());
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
  bool is_stopping() override {
    return stop_.result.stop ||
           (owner_.judge_.finding_count() != findings_before_ && !owner_.judge_.request().never_stops);
  }
  void spot_check(const Operation& operation) override {
    Job job = stop_.context.job();
    owner_.judge_.spot_check(operation, stop_, job);
  }

  void suspect_caller() override {
    if (owner_.traps_ && !is_nested())
      owner_.traps_->await_operation(stop_.program.thread_id, backtrace(), false, debugger_);
  }

  void await(Handler handler, bool unmasks) override {
    await_call({.handler = std::move(handler), .unmasks = unmasks});
  }

  Stop& stop() override { return stop_; }

  std::optional<std::int64_t> local_pid() override {
    const Program& program = stop_.program;
    if (!owner_.is_local_ && program.local_pid)
      owner_.is_local_ = LocalProcess::prove(*program.local_pid, *program.memory).has_value();
    return owner_.is_local_ ? program.local_pid : std::nullopt;
  }

 private:
  void await_call(Calls::Awaited call) {
    call.slot = Address{read_register("sp")};
    call.return_address = stop_.scope.memory->read_pointer(call.slot);
    owner_.calls_.await(stop_.program.thread_id, std::move(call), debugger_);
    for (const Address site : owner_.catch_sites_) set_enabled(site, true);
  }

  FollowedProcess& owner_;
  Stop& stop_;
  Debugger& debugger_;
  std::int64_t findings_before_ = owner_.judge_.finding_count();
  std::map<std::string, std::optional<std::uint64_t>> registers_;
};

FollowedProcess::FollowedProcess(ProbeId probe, Judge& judge) : judge_(judge), calls_(probe) {
  for (const auto make : from_libraries<&Library::operation_finders>()) finders_.push_back(make());
}

Stop FollowedProcess::stop_of(const Program& program, Context& context) {
  symbols_.debugger = &context.debugger;
  return {context, program, symbols_, finders_, environment_};
}

bool FollowedProcess::has_program(const std::vector<Module>& modules) const {
  return !program_module_ || modules.empty() || modules.front().id == program_module_;
}

// What the hunt itself needs of the C and C++ runtimes.
void FollowedProcess::add_runtime_sites(const LoadedCode& code, const Module& module, Stop& stop) {
  const auto add = [&](const RuntimeHook& hook, bool is_enabled) {
    for (const std::string_view name : hook.names) {
      const std::optional<LoadedCode::Symbol> symbol = code.symbol(name);
      if (!symbol || !code.text().contains(code.place_of(*symbol))) continue;
      calls_.add_site({code.place_of(*symbol), Site::Use::OnRequest, as_handler(hook.on_entry)}, module.id,
                      is_enabled, stop.context.debugger);
      return code.place_of(*symbol).begin;
    }
    return Address{};
  };
  // The calls that an exception has left would otherwise seem to go on.
  const auto on_catch = [this](RuntimeTracer& tracer) {
    end_calls(Address{tracer.read_register("sp")} + kWord, std::nullopt, tracer.stop());
  };
  if (const Address catcher = add({{"__cxa_begin_catch"}, on_catch}, false); !catcher.is_null())
    catch_sites_.push_back(catcher);
  // A child would inherit the traps, with no debugger to take them. An exec resets them.
  const RuntimeHandler mask_traps = [this](RuntimeTracer& tracer) {
    if (traps_) traps_->control().mask(tracer.stop().program.thread_id, tracer.stop().context.debugger);
  };
  for (const RuntimeHook& hook : child_hooks(mask_traps)) add(hook, true);
  for (const RuntimeHook& hook : traps_ ? traps_->hooks() : std::vector<RuntimeHook>()) add(hook, true);
  // The loader takes the first definition too.
  if (const auto symbol = environment_ ? std::nullopt : code.symbol("environ"))
    environment_ = code.place_of(*symbol).begin;
}

void FollowedProcess::search(const Module& module, Stop& stop) {
  Debugger& debugger = stop.context.debugger;
  const LoadedCode code(module.path, *stop.program.memory,
                        [&] { return debugger.process()->text_address(module); });
  add_runtime_sites(code, module, stop);
  for (const auto& finder : finders_) {
    Coverage coverage = finder->search(code);
    for (Site& site : coverage.sites) {
      const bool is_enabled =
          site.use == Site::Use::Always || site.use == (traps_ ? Site::Use::OnlyFast : Site::Use::UnlessFast);
      if (traps_) traps_->note_site(site, module.path);
      calls_.add_site(std::move(site), module.id, is_enabled, debugger);
    }
    if (!coverage.subject.empty() && subjects_.insert(coverage.subject).second)
      judge_.note("watching " + coverage.subject);
    if (!coverage.blind_spot.empty()) judge_.add_blind_spot(coverage.blind_spot);
  }
}

void FollowedProcess::update_code(const Program& program, Context& context) {
  Process& process = *context.debugger.process();
  symbols_ = {};
  Stop stop = stop_of(program, context);
  if (judge_.request().is_fast && !traps_) {
    StopTracer tracer(*this, stop);
    traps_.emplace(calls_, judge_, tracer);
  }
  if (traps_) traps_->control().on_code_loaded(stop);
  const std::vector<Module> modules = process.modules();
  std::erase_if(modules_, [&](std::uint64_t id) {
    const bool is_gone = std::ranges::count(modules, id, &Module::id) == 0;
    if (is_gone) calls_.forget_module(id, context.debugger);
    return is_gone;
  });
  for (const Module& module : modules) {
    if (!program_module_) program_module_ = module.id;
    if (modules_.contains(module.id)) continue;
    try {
      search(module, stop);
    } catch (const Error& error) {
      // GDB announces a new program before it knows where that is.
      if (error.is_fault() && modules.size() == 1) continue;
      judge_.add_blind_spot(fmt::format("{} is not searched for operations: {}", module.path, error.what()));
    }
    modules_.insert(module.id);
  }
}

// `place` is the program counter, at a return address.
void FollowedProcess::end_calls(Address stack_pointer, std::optional<Address> place, Stop& stop) {
  Debugger& debugger = stop.context.debugger;
  const std::int64_t thread = stop.program.thread_id;
  bool has_handled = false;
  const std::vector<Calls::Awaited> ended = calls_.take_ended(thread, stack_pointer, *stop.scope.memory);
  for (const Calls::Awaited& call : ended) {
    if (call.unmasks && traps_) traps_->control().unmask(thread, debugger);
    if (call.return_address != place || call.slot + kWord != stack_pointer) continue;
    if (call.is_guess && traps_) traps_->on_caller_found(stop);
    if (!call.handler) continue;
    StopTracer tracer(*this, stop);
    call.handler(tracer);
    has_handled = true;
  }
  if (place && ended.empty() && calls_.give_up_if_costly(thread, *place))
    judge_.add_blind_spot("a thread trapped in deeply recursive code, and has run without traps since");
  if (place) calls_.release(*place, has_handled, debugger);
}

HitResult FollowedProcess::on_hit(const Program& program, Context& context) {
  Stop stop = stop_of(program, context);
  StopTracer tracer(*this, stop);
  const Address place{tracer.read_register("pc")};
  if (const Site* const site = calls_.site_at(place)) {
    site->on_entry(tracer);
  } else {
    end_calls(Address{tracer.read_register("sp")}, place, stop);
  }
  return stop.result;
}

HitResult FollowedProcess::on_signal(const Program& program, Context& context) {
  Stop stop = stop_of(program, context);
  if (traps_) traps_->on_signal(stop);
  return stop.result;
}

}  // namespace tensorloupe::hunt
