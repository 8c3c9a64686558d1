#include "core/hunt/engines/float_control.h"

#include <fmt/core.h>

#include "core/abi/calling_convention.h"
#include "core/hunt/engines/stop.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::hunt {
namespace {

// As Linux numbers them on x86-64, whatever system we run on.
constexpr int kBreakpointSignal = 5;
constexpr int kArithmeticSignal = 8;
constexpr int kUnblock = 1;
constexpr int kSetMask = 2;
constexpr std::uint64_t kSignalBit = signal_bit(kArithmeticSignal);

constexpr const char* kPaused =
    "a thread ran without traps, as it blocks or ignores SIGFPE; hunt without --fast";

std::uint32_t register_of(std::int64_t thread, const std::string& name, Debugger& debugger) {
  return debugger.process()->read_float_register(thread, name);
}

// Returns it as it was.
std::uint32_t change_mxcsr(std::int64_t thread, std::uint32_t set, std::uint32_t clear, Debugger& debugger) {
  const std::uint32_t control = register_of(thread, "mxcsr", debugger);
  debugger.process()->write_mxcsr(thread, (control | set) & ~clear);
  return control;
}

Address site_of(RuntimeTracer& tracer) { return program_counter(tracer.stop().context.debugger); }

// Absent for a bad pointer, which is the program's to find out.
std::optional<std::uint64_t> word_at(Address address, Stop& stop) {
  std::optional<std::uint64_t> word;
  if (!address.is_null()) attempt([&] { word = stop.scope.memory->read_unsigned(address, 8); });
  return word;
}

}  // namespace

FloatControl::FloatControl(Sites& sites, Judge& judge, RuntimeTracer& tracer)
    : sites_(sites),
      judge_(judge),
      bits_(register_of(tracer.stop().thread, "mxcsr", tracer.stop().context.debugger) & kTrapMasks) {
  for (const Thread& thread : tracer.stop().context.debugger.process()->threads()) {
    if (thread.is_stopped) start_thread(thread.id, tracer);
    if (!thread.is_stopped) skip_thread(thread.id, "a thread was running as the traps were set");
  }
}

std::vector<RuntimeHook> FloatControl::hooks() {
  const auto call = [this](auto handler) { return std::bind_front(handler, this); };
  return {{{"pthread_sigmask", "sigprocmask"}, call(&FloatControl::on_signal_mask)},
          {{"sigaction"}, call(&FloatControl::on_signal_action)},
          {{"pthread_create"}, call(&FloatControl::on_new_thread)},
          {{"feholdexcept"}, call(&FloatControl::on_environment)},
          {{"fedisableexcept"}, call(&FloatControl::on_environment)},
          {{"fesetenv"}, call(&FloatControl::on_environment)},
          {{"__call_tls_dtors"}, call(&FloatControl::on_thread_end)},
          {{"exit"}, call(&FloatControl::on_thread_end)}};
}

std::uint32_t FloatControl::own_masks(std::int64_t thread, Debugger& debugger) const {
  return bits_ & unwanted_traps(register_of(thread, "fctrl", debugger));
}

void FloatControl::mask(std::int64_t thread, Debugger& debugger) {
  change_mxcsr(thread, own_masks(thread, debugger), 0, debugger);
  threads_[thread].is_masked = true;
}

void FloatControl::unmask(std::int64_t thread, Debugger& debugger) {
  if (is_restored_ || threads_[thread].paused_flags) return;
  change_mxcsr(thread, 0, bits_, debugger);
  threads_[thread].is_masked = false;
}

void FloatControl::restore(Debugger& debugger) {
  for (const Thread& thread : debugger.process()->threads()) {
    mask(thread.id, debugger);
    if (const auto flags = std::exchange(threads_[thread.id].paused_flags, std::nullopt))
      change_mxcsr(thread.id, *flags, 0, debugger);
  }
  is_restored_ = true;
}

void FloatControl::note_trap(std::int64_t thread) {
  has_trapped_ = true;
  threads_[thread].has_lost_block = threads_[thread].blocks_signal;
}

void FloatControl::on_code_loaded(Stop& stop) {
  sites_.set_enabled(std::exchange(disabled_site_, {}), true, stop.context.debugger);
  check_remote_masks(stop);
}

// A stub tells of no failure to write, and gives back the value that it could not write until the program
// moves.
void FloatControl::check_remote_masks(Stop& stop) {
  if (stop.program.local_pid || has_trapped_ || is_restored_ || bits_ == 0) return;
  if (!threads_[stop.thread].is_masked &&
      (register_of(stop.thread, "mxcsr", stop.context.debugger) & bits_) == bits_)
    judge_.add_blind_spot(
        "the traps are off, so nothing is checked; gdbserver before 14 cannot set them on a CPU with AMX");
}

void FloatControl::skip_thread(std::int64_t thread, const std::string& reason) {
  judge_.skip(fmt::format("thread {}", thread), reason);
}

bool FloatControl::must_pause(std::int64_t thread, RuntimeTracer& tracer) {
  const TaskStatus status = (tracer.local_pid() ? task_status(thread) : std::nullopt).value_or(TaskStatus{});
  return ((status.ignored | (status.blocked & status.caught)) & kSignalBit) != 0 ||
         (threads_[thread].has_lost_block && (status.caught & kSignalBit) != 0);
}

void FloatControl::follow_signal_state(std::int64_t thread, RuntimeTracer& tracer) {
  Debugger& debugger = tracer.stop().context.debugger;
  ThreadState& state = threads_[thread];
  state.blocks_signal =
      state.has_lost_block ||
      (tracer.local_pid() && (task_status(thread).value_or(TaskStatus{}).blocked & kSignalBit) != 0);
  if (must_pause(thread, tracer) == state.paused_flags.has_value()) return;
  if (state.paused_flags) {
    end_pause(thread, tracer.stop());
    return unmask(thread, debugger);
  }
  mask(thread, debugger);
  state.paused_flags = change_mxcsr(thread, 0, kTrapFlags, debugger) & kTrapFlags;
}

void FloatControl::end_pause(std::int64_t thread, Stop& stop) {
  const std::optional<std::uint32_t> flags = std::exchange(threads_[thread].paused_flags, std::nullopt);
  if (flags && (change_mxcsr(thread, *flags, 0, stop.context.debugger) & kTrapFlags) != 0)
    skip_thread(thread, kPaused);
}

// It has its creator's masks, which may have been on at that moment.
void FloatControl::start_thread(std::int64_t thread, RuntimeTracer& tracer) {
  Debugger& debugger = tracer.stop().context.debugger;
  threads_[thread] = {.first_x87_flags = register_of(thread, "fstat", debugger)};
  follow_signal_state(thread, tracer);
  unmask(thread, debugger);
}

void FloatControl::stop_at(Address function, RuntimeHandler handler, RuntimeTracer& tracer) {
  if (!word_at(function, tracer.stop())) return;
  sites_.add({{function, 1}, Site::Use::OnRequest, as_handler(std::move(handler))}, Sites::kNoModule, true,
             tracer.stop().context.debugger);
  tracer.set_enabled(function, true);
}

// Then it gets no more breakpoints, as each costs a millisecond.
bool FloatControl::is_too_frequent(RuntimeTracer& tracer) {
  constexpr std::int64_t kMostHits = 256;
  const Address site = site_of(tracer);
  if (++hits_[site] < kMostHits) return false;
  tracer.set_enabled(site, false);
  return true;
}

void FloatControl::on_signal_mask(RuntimeTracer& tracer) {
  const std::int64_t thread = tracer.stop().thread;
  const auto how = static_cast<std::int32_t>(tracer.argument(0));
  const std::optional<std::uint64_t> set = word_at(Address{tracer.argument(1)}, tracer.stop());
  const Address old_set{tracer.argument(2)};
  const ThreadState& state = threads_[thread];
  const bool has_bit = (set.value_or(0) & kSignalBit) != 0;
  const bool unblocks = set && (how == kSetMask ? !has_bit : how == kUnblock && has_bit);
  const bool had_lost_block = state.has_lost_block;
  if (!had_lost_block && !(state.blocks_signal ? unblocks : has_bit) && !state.paused_flags) return;
  const auto on_return = [this, thread, old_set, had_lost_block,
                          is_set = unblocks || has_bit](RuntimeTracer& after) {
    if (static_cast<std::int32_t>(after.result()) != 0) return;
    if (const auto old = had_lost_block ? word_at(old_set, after.stop()) : std::nullopt) {
      const std::array low{static_cast<std::byte>(*old | kSignalBit)};
      after.stop().program.memory->write(old_set, low);
    }
    if (is_set) threads_[thread].has_lost_block = false;
    follow_signal_state(thread, after);
  };
  tracer.on_return(as_handler(on_return));
}

void FloatControl::on_signal_action(RuntimeTracer& tracer) {
  const std::optional<std::uint64_t> handler = word_at(Address{tracer.argument(1)}, tracer.stop());
  const auto number = static_cast<std::int32_t>(tracer.argument(0));
  // As it starts, CPython asks for each signal's action, and LLDB takes half a second for each of those hits.
  // No handler that could compute comes before the next library.
  if (!handler && number == 1 && !std::exchange(has_seen_action_query_, true) &&
      !tracer.stop().python_frames().empty()) {
    disabled_site_ = site_of(tracer);
    tracer.set_enabled(disabled_site_, false);
  }
  if (!handler) return;
  stop_at(Address{*handler}, [this](RuntimeTracer& entered) { on_handler(entered); }, tracer);
  // That signal is blocked in its handler, so at a breakpoint there Linux would reset its action.
  if (number == kBreakpointSignal) breakpoint_handler_ = Address{*handler};
  if (Address{*handler} == breakpoint_handler_) tracer.set_enabled(breakpoint_handler_, false);
  if (number != kArithmeticSignal) return;
  tracer.on_return(as_handler([this](RuntimeTracer& after) {
    for (const Thread& thread : after.stop().context.debugger.process()->threads()) {
      if (thread.is_stopped) follow_signal_state(thread.id, after);
    }
  }));
}

// Linux gives a handler a new mxcsr, and puts the old one back after it.
void FloatControl::on_handler(RuntimeTracer& tracer) {
  Stop& stop = tracer.stop();
  const std::int64_t thread = stop.thread;
  if (is_too_frequent(tracer)) {
    judge_.skip(stop.scope.symbols->symbol_at(site_of(tracer)).value_or("a handler"),
                "a signal handler runs so often that it now does so without traps");
  }
  if (!must_pause(thread, tracer)) {
    change_mxcsr(thread, 0, bits_, stop.context.debugger);
    return;
  }
  // A jump out of it restores the signal mask, and so ends the pause.
  const ThreadState before = threads_[thread];
  follow_signal_state(thread, tracer);
  tracer.on_return(as_handler([this, thread, before](RuntimeTracer& after) {
    end_pause(thread, after.stop());
    threads_[thread] = before;
  }));
}

// The program wants no signal, and gets none from our traps.
void FloatControl::on_environment(RuntimeTracer& tracer) {
  if (threads_[tracer.stop().thread].is_masked) return;
  const bool is_last = is_too_frequent(tracer);
  tracer.on_return(as_handler([this, is_last](RuntimeTracer& after) {
    Stop& stop = after.stop();
    const std::int64_t thread = stop.thread;
    if (is_last && (register_of(thread, "mxcsr", stop.context.debugger) & bits_) != 0)
      skip_thread(thread, "the program masks the traps so often that they now stay off there");
    unmask(thread, stop.context.debugger);
  }));
}

void FloatControl::on_new_thread(RuntimeTracer& tracer) {
  const Address function{tracer.argument(2)};
  if (threads_[tracer.stop().thread].has_lost_block)
    starts_with_lost_block_.emplace(function, tracer.argument(3));
  stop_at(function, [this](RuntimeTracer& started) { on_thread_start(started); }, tracer);
}

// The program may call that function in a thread that runs already.
void FloatControl::on_thread_start(RuntimeTracer& tracer) {
  const std::int64_t thread = tracer.stop().thread;
  if (const auto known = threads_.find(thread); known != threads_.end() && !known->second.has_ended) {
    is_too_frequent(tracer);
    return;
  }
  start_thread(thread, tracer);
  if (starts_with_lost_block_.extract({site_of(tracer), tracer.argument(0)}))
    threads_[thread].has_lost_block = threads_[thread].blocks_signal = true;
}

void FloatControl::on_thread_end(RuntimeTracer& tracer) {
  Stop& stop = tracer.stop();
  const std::int64_t thread = stop.thread;
  ThreadState& state = threads_[thread];
  if (std::exchange(state.has_ended, true)) return;
  const std::uint32_t control = register_of(thread, "mxcsr", stop.context.debugger);
  if (state.paused_flags && (control & kTrapFlags) != 0) skip_thread(thread, kPaused);
  if (!state.is_masked && (control & bits_) != 0) skip_thread(thread, kMaskedByProgram);
  if ((register_of(thread, "fstat", stop.context.debugger) & ~state.first_x87_flags & kTrapFlags) != 0)
    skip_thread(thread, kX87Raised);
}

void FloatControl::count_pauses() {
  for (const auto& [thread, state] : threads_) {
    if (state.paused_flags && !state.has_ended) skip_thread(thread, kPaused);
  }
}

}  // namespace tensorloupe::hunt
