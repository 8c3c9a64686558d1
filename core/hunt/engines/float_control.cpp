#include "core/hunt/engines/float_control.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/hunt/engines/stop.h"
#include "core/hunt/engines/task_status.h"

namespace tensorloupe::hunt {
namespace {

// As Linux numbers them on x86-64, whatever system we run on.
constexpr int kBreakpointSignal = 5;
constexpr int kArithmeticSignal = 8;
constexpr int kUnblock = 1;
constexpr int kSetMask = 2;
constexpr std::uint64_t kSignalBit = signal_bit(kArithmeticSignal);

constexpr std::uint32_t kTrapFlags = kTrapMasks >> kFlagShift;
constexpr const char* kPaused =
    "a thread ran without traps, as it blocks or ignores SIGFPE; hunt without --fast";

std::uint32_t register_of(std::int64_t thread, const std::string& name, Debugger& debugger) {
  return debugger.process()->read_float_register(thread, name);
}

std::int32_t integer_in(const std::string& name, Tracer& tracer) {
  return static_cast<std::int32_t>(tracer.read_register(name));
}

// Absent for a bad pointer, which is the program's to find out.
std::optional<std::uint64_t> word_at(Address address, Stop& stop) {
  std::optional<std::uint64_t> word;
  if (!address.is_null()) attempt([&] { word = stop.scope.memory->read_unsigned(address, 8); });
  return word;
}

}  // namespace

FloatControl::FloatControl(Calls& calls, Judge& judge, RuntimeTracer& tracer)
    : calls_(calls),
      judge_(judge),
      bits_(register_of(tracer.stop().program.thread_id, "mxcsr", tracer.stop().context.debugger) &
            kTrapMasks) {
  for (const Thread& thread : tracer.stop().context.debugger.process()->threads()) {
    if (thread.is_stopped) start_thread(thread.id, tracer);
    if (!thread.is_stopped) skip_thread(thread.id, "a thread was running as the traps were set");
  }
}

std::vector<RuntimeHook> FloatControl::hooks() {
  const auto call = [this](void (FloatControl::*handler)(RuntimeTracer&)) {
    return [this, handler](RuntimeTracer& tracer) { (this->*handler)(tracer); };
  };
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
  debugger.process()->write_mxcsr(thread,
                                  register_of(thread, "mxcsr", debugger) | own_masks(thread, debugger));
  threads_[thread].is_masked = true;
}

void FloatControl::unmask(std::int64_t thread, Debugger& debugger) {
  if (is_restored_ || threads_[thread].paused_flags) return;
  debugger.process()->write_mxcsr(thread, register_of(thread, "mxcsr", debugger) & ~bits_);
  threads_[thread].is_masked = false;
}

void FloatControl::restore(Debugger& debugger) {
  for (const Thread& thread : debugger.process()->threads()) {
    mask(thread.id, debugger);
    if (const auto flags = std::exchange(threads_[thread.id].paused_flags, std::nullopt))
      debugger.process()->write_mxcsr(thread.id, register_of(thread.id, "mxcsr", debugger) | *flags);
  }
  is_restored_ = true;
}

void FloatControl::note_trap(std::int64_t thread) {
  has_trapped_ = true;
  threads_[thread].has_lost_block = threads_[thread].blocks_signal;
}

void FloatControl::on_code_loaded(Stop& stop) {
  calls_.set_enabled(std::exchange(resting_site_, {}), true, stop.context.debugger);
  check_remote_masks(stop);
}

// A stub tells of no failure to write, and gives back the value that it could not write until the program
// moves.
void FloatControl::check_remote_masks(Stop& stop) {
  if (stop.program.local_pid || has_trapped_ || is_restored_ || bits_ == 0) return;
  if (!threads_[stop.program.thread_id].is_masked &&
      (register_of(stop.program.thread_id, "mxcsr", stop.context.debugger) & bits_) == bits_)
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
  const std::uint32_t control = register_of(thread, "mxcsr", debugger);
  state.paused_flags = control & kTrapFlags;
  debugger.process()->write_mxcsr(thread, control & ~kTrapFlags);
}

void FloatControl::end_pause(std::int64_t thread, Stop& stop) {
  const std::optional<std::uint32_t> flags = std::exchange(threads_[thread].paused_flags, std::nullopt);
  if (!flags) return;
  const std::uint32_t control = register_of(thread, "mxcsr", stop.context.debugger);
  if ((control & kTrapFlags) != 0) skip_thread(thread, kPaused);
  stop.context.debugger.process()->write_mxcsr(thread, control | *flags);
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
  calls_.add_site({{function, 1}, Site::Use::OnRequest, as_handler(std::move(handler))}, Calls::kNoModule,
                  true, tracer.stop().context.debugger);
  tracer.set_enabled(function, true);
}

// Then it gets no more breakpoints, as each costs a millisecond.
bool FloatControl::is_too_frequent(RuntimeTracer& tracer) {
  constexpr std::int64_t kMostHits = 256;
  const Address site{tracer.read_register("pc")};
  if (++hits_[site] < kMostHits) return false;
  tracer.set_enabled(site, false);
  return true;
}

void FloatControl::on_signal_mask(RuntimeTracer& tracer) {
  const std::int64_t thread = tracer.stop().program.thread_id;
  const std::int32_t how = integer_in("rdi", tracer);
  const std::optional<std::uint64_t> set = word_at(Address{tracer.read_register("rsi")}, tracer.stop());
  const Address old_set{tracer.read_register("rdx")};
  const ThreadState& state = threads_[thread];
  const bool has_bit = (set.value_or(0) & kSignalBit) != 0;
  const bool unblocks = set && (how == kSetMask ? !has_bit : how == kUnblock && has_bit);
  const bool had_lost_block = state.has_lost_block;
  if (!had_lost_block && !(state.blocks_signal ? unblocks : has_bit) && !state.paused_flags) return;
  const auto on_return = [this, thread, old_set, had_lost_block,
                          is_set = unblocks || has_bit](RuntimeTracer& after) {
    if (integer_in("rax", after) != 0) return;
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
  const std::optional<std::uint64_t> handler = word_at(Address{tracer.read_register("rsi")}, tracer.stop());
  const std::int32_t number = integer_in("rdi", tracer);
  // As it starts, CPython asks for each signal's action, and LLDB takes half a second for each of those hits.
  // No handler that could compute comes before the next library.
  if (!handler && number == 1 && !std::exchange(has_seen_survey_, true) &&
      !tracer.stop().python_frames().empty()) {
    resting_site_ = Address{tracer.read_register("pc")};
    tracer.set_enabled(resting_site_, false);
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
  const std::int64_t thread = stop.program.thread_id;
  if (is_too_frequent(tracer)) {
    judge_.skip(stop.scope.symbols->symbol_at(Address{tracer.read_register("pc")}).value_or("a handler"),
                "a signal handler runs so often that it now does so without traps");
  }
  if (!must_pause(thread, tracer)) {
    stop.context.debugger.process()->write_mxcsr(
        thread, register_of(thread, "mxcsr", stop.context.debugger) & ~bits_);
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
  if (threads_[tracer.stop().program.thread_id].is_masked) return;
  const bool is_last = is_too_frequent(tracer);
  tracer.on_return(as_handler([this, is_last](RuntimeTracer& after) {
    Stop& stop = after.stop();
    const std::int64_t thread = stop.program.thread_id;
    if (is_last && (register_of(thread, "mxcsr", stop.context.debugger) & bits_) != 0)
      skip_thread(thread, "the program masks the traps so often that they now stay off there");
    unmask(thread, stop.context.debugger);
  }));
}

void FloatControl::on_new_thread(RuntimeTracer& tracer) {
  const Address function{tracer.read_register("rdx")};
  if (threads_[tracer.stop().program.thread_id].has_lost_block)
    heirs_of_lost_block_.emplace(function, tracer.read_register("rcx"));
  stop_at(function, [this](RuntimeTracer& started) { on_thread_start(started); }, tracer);
}

// The program may call that function in a thread that runs already.
void FloatControl::on_thread_start(RuntimeTracer& tracer) {
  const std::int64_t thread = tracer.stop().program.thread_id;
  if (const auto known = threads_.find(thread); known != threads_.end() && !known->second.has_ended) {
    is_too_frequent(tracer);
    return;
  }
  start_thread(thread, tracer);
  if (heirs_of_lost_block_.extract({Address{tracer.read_register("pc")}, tracer.read_register("rdi")}))
    threads_[thread].has_lost_block = threads_[thread].blocks_signal = true;
}

void FloatControl::on_thread_end(RuntimeTracer& tracer) {
  Stop& stop = tracer.stop();
  const std::int64_t thread = stop.program.thread_id;
  ThreadState& state = threads_[thread];
  if (std::exchange(state.has_ended, true)) return;
  const std::uint32_t control = register_of(thread, "mxcsr", stop.context.debugger);
  if (state.paused_flags && (control & kTrapFlags) != 0) skip_thread(thread, kPaused);
  if (!state.is_masked && (control & bits_) != 0)
    skip_thread(thread, "the program has masked the traps itself; hunt without --fast");
  if ((register_of(thread, "fstat", stop.context.debugger) & ~state.first_x87_flags & kTrapFlags) != 0)
    skip_thread(thread, "x87 arithmetic, as of long double, may have made a bad value, and does not trap");
}

void FloatControl::count_pauses() {
  for (const auto& [thread, state] : threads_) {
    if (state.paused_flags && !state.has_ended) skip_thread(thread, kPaused);
  }
}

}  // namespace tensorloupe::hunt
