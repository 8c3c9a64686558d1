#include "core/agent/x86_64/sse_traps.h"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <algorithm>

#include "core/agent/x86_64/signal_context.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::agent {
namespace {

using hunt::kTrapMasks;

// The si_code of our own signals, which no one else uses.
constexpr int kWakeCode = -0x746c;

// After this many traps at one instruction, its thread snoozes there.
constexpr std::int64_t kMostCopiedRuns = 1 << 16;

std::uint16_t x87_flags() {
  std::uint16_t status = 0;
  asm volatile("fnstsw %0" : "=m"(status));
  return status & hunt::kTrapFlags;
}

class OwnShortcut final : public Shortcut {
 public:
  explicit OwnShortcut(std::function<void(Call&)> handler) : handler_(std::move(handler)) {}
  void enter(LiveCall& call) override { handler_(static_cast<Call&>(call)); }

 private:
  std::function<void(Call&)> handler_;
};

}  // namespace

Traps* Traps::make(Agent& agent) { return new SseTraps(agent); }

bool SseTraps::has_hooks_in(const std::string& module) const {
  return hunt::is_in({.module = module}, {"libc.", "libc-", "libm.", "libm-", "libpthread"});
}

std::vector<Hook> SseTraps::hooks_in(const LoadedCode& code) {
  std::vector<Hook> hooks;
  const auto add = [&](const char* name, bool outlasts_hunt, std::function<void(Call&)> handler) {
    const std::optional<LoadedCode::Symbol> symbol = code.symbol(name);
    if (symbol)
      hooks.push_back({{code.place_of(*symbol), Site::Use::Always, nullptr,
                        std::make_shared<OwnShortcut>(std::move(handler))},
                       outlasts_hunt});
    return symbol.has_value();
  };
  add("sigaction", true, [this](Call& call) { signals_.on_action(call); });
  const auto on_mask = [this](Call& call) { signals_.on_mask(call); };
  // Where the C library has both, the second calls the first.
  if (!add("pthread_sigmask", true, on_mask)) add("sigprocmask", true, on_mask);
  add("pthread_create", true, [this](Call& call) { on_new_thread(call); });
  add("__call_tls_dtors", false, [this](Call& /*call*/) { on_thread_end(); });
  for (const char* const name : {"feholdexcept", "fedisableexcept", "fesetenv"})
    add(name, false, [this](Call& call) { on_environment(call); });
  add("feraiseexcept", false, [this](Call& call) { on_raise(call); });
  return hooks;
}

void SseTraps::unmask() const {
  if (agent_.is_hunting()) _mm_setcsr(_mm_getcsr() & ~kTrapMasks);
}

void SseTraps::begin_thread(bool blocks_signal) {
  ThreadState& thread = agent_.preload.thread();
  thread.blocks_signal = ProgramSignals::unblock() || blocks_signal;
  thread.first_x87_flags = x87_flags();
  unmask();
}

void SseTraps::wake(std::int64_t thread, bool is_first) const {
  siginfo_t sent{};
  sent.si_signo = SIGFPE;
  sent.si_code = kWakeCode;
  sent.si_value.sival_int = is_first ? 1 : 0;
  syscall(SYS_rt_tgsigqueueinfo, agent_.pid.load(), thread, SIGFPE, &sent);
}

// A library's constructor may have started threads.
void SseTraps::start(bool has_all_hooks) {
  if (std::exchange(has_started_, true)) return;
  agent_.judging([&] {
    hunt::Judge& judge = agent_.part().judge();
    if (!has_all_hooks || !signals_.take_over()) return judge.add_blind_spot("the traps cannot be set");
    for (const std::int64_t thread : threads_of(agent_.pid)) {
      const bool blocks = (task_status(thread).value_or(TaskStatus{}).blocked & signal_bit(SIGFPE)) != 0;
      if (thread == own_thread_id()) continue;
      if (blocks)
        judge.skip(fmt::format("thread {}", thread), "a thread blocked SIGFPE as the traps were set");
      if (!blocks) wake(thread, true);
    }
  });
  if (signals_.has_taken_over()) begin_thread(false);
}

void SseTraps::on_new_thread(Call& call) {
  const ThreadState& thread = agent_.preload.thread();
  if (thread.is_inside || !signals_.has_taken_over()) return;
  bool is_librarys = call.is_nested();
  if (!is_librarys)
    agent_.judging(
        [&] { is_librarys = hunt::is_in_openmp({.module = agent_.code.module_at({call.argument(2)})}); });
  const auto take = [](NewThread& one) { return !one.is_taken.exchange(true); };
  NewThread* made = nullptr;
  while ((made = std::ranges::find_if(new_threads_, take)) == new_threads_.end()) sched_yield();
  made->start = {pointer_to({call.argument(2)}), pointer_to({call.argument(3)})};
  made->blocks_signal = thread.blocks_signal;
  made->is_librarys = is_librarys;
  const int result = call.original<int(std::uint64_t, std::uint64_t, void* (*)(void*), void*)>()(
      call.argument(0), call.argument(1), agent_.preload.thread_entry, made);
  if (result != 0) made->is_taken = false;
  call.return_with(result);
}

ThreadStart SseTraps::on_thread_start(void* argument) {
  NewThread& given = *static_cast<NewThread*>(argument);
  const ThreadStart start = given.start;
  agent_.preload.thread().is_given_up = given.is_librarys;
  begin_thread(given.blocks_signal);
  given.is_taken = false;
  return start;
}

void SseTraps::on_thread_end() {
  ThreadState& thread = agent_.preload.thread();
  if (!signals_.has_taken_over() || std::exchange(thread.is_given_up, true)) return;
  const bool is_masked = (_mm_getcsr() & kTrapMasks) != 0 && !thread.is_snoozed &&
                         !Call::is_in_operation(thread, __builtin_frame_address(0));
  const bool has_x87_flags = (x87_flags() & ~thread.first_x87_flags) != 0;
  if (!is_masked && !has_x87_flags) return;
  agent_.judging([&] {
    agent_.part().judge().skip(fmt::format("thread {}", own_thread_id()),
                               is_masked ? hunt::kMaskedByProgram : hunt::kX87Raised);
  });
}

// The other threads are gone, with their operations.
void SseTraps::after_fork_in_child() {
  ThreadState& thread = agent_.preload.thread();
  thread.has_pending_signal = false;
  for (NewThread& one : new_threads_) one.is_taken = false;
  operations_ = Call::is_in_operation(thread, __builtin_frame_address(0)) ? 1 : 0;
}

// The program wants no signal, and gets none from our traps.
void SseTraps::on_environment(Call& call) const {
  if ((_mm_getcsr() & kTrapMasks) != 0) return;
  call.return_with(call.original<int(std::uint64_t)>()(call.argument(0)));
  unmask();
}

void SseTraps::on_raise(Call& call) {
  if ((call.argument(0) & hunt::kOverflowException) == 0 || (_mm_getcsr() & kTrapMasks) != 0) return;
  call.consult([&](Tracer& tracer) {
    trap_judge_.on_overflow(tracer.backtrace(), ThreadSite(agent_, call.registers()), agent_.part().judge());
  });
}

std::uint32_t SseTraps::begin_operation() {
  std::uint16_t x87_control = 0;
  asm volatile("fnstcw %0" : "=m"(x87_control));
  const std::uint32_t state = _mm_getcsr();
  const std::uint32_t masks = ~state & hunt::unwanted_traps(x87_control);
  _mm_setcsr(state | masks);
  ++operations_;
  return masks;
}

void SseTraps::end_operation(std::uint32_t masks) {
  if (agent_.is_hunting()) _mm_setcsr(_mm_getcsr() & ~masks);
  if (--operations_ != 0 || !has_snoozers_) return;
  agent_.judging([&] {
    has_snoozers_ = false;
    for (const std::int64_t thread : std::exchange(snoozers_, {})) wake(thread, false);
  });
}

void SseTraps::snooze() {
  agent_.preload.thread().is_snoozed = has_snoozers_ = true;
  snoozers_.insert(own_thread_id());
}

// After the instruction, it clears the masks below the red zone, and keeps every register and flag.
Address SseTraps::masked_copy(const hunt::Instruction& instruction, Address place, std::uint32_t masks) {
  // Generated code may change.
  const std::string bytes(pointer_to<char>(place), instruction.next().value - place.value);
  auto& [start, block] = copies_[{place, bytes, masks}];
  if (!start.is_null()) return start;
  block = std::make_unique<CodeBlock>(Range{place, 1}, Range{place, 1}, kPage);
  const Address first = block->next();
  block->add_moved(place);
  block->add(
      "\x48\x8d\xa4\x24\x78\xff\xff\xff"  // lea rsp, [rsp - 136]
      "\x9c"                              // pushf
      "\x0f\xae\x5c\x24\x08"              // stmxcsr [rsp + 8]
      "\x81\x64\x24\x08");                // and dword [rsp + 8], ...
  block->add_number(~masks);
  block->add(
      "\x0f\xae\x54\x24\x08"  // ldmxcsr [rsp + 8]
      "\x9d"                  // popf
      "\x48\x8d\xa4\x24");    // lea rsp, [rsp + ...]
  block->add_number(std::int32_t{136});
  block->add_jump(instruction.next());
  block->seal();
  return start = first;
}

// Returns where the thread goes on. Absent if it snoozes.
std::optional<Address> SseTraps::judge_trap(const ucontext_t& context, std::uint32_t masks) {
  const ThreadSite site(agent_, registers_in(context));
  hunt::Judge& judge = agent_.part().judge();
  const Address place{registers_in(context).back()};
  std::optional<std::vector<StackFrame>> known;
  const auto frames = [&]() -> const std::vector<StackFrame>& {
    return known ? *known : known.emplace(site.backtrace());
  };
  const auto is_in_library = [&] {
    return checked_modules_.contains(agent_.code.module_at(place)) ||
           std::ranges::any_of(
               frames(), [&](const StackFrame& frame) { return checked_modules_.contains(frame.module); });
  };
  if (operations_ > 0 && (is_in_library() || hunt::may_be_worker(frames()))) return std::nullopt;
  if (++counts_[place] > kMostCopiedRuns) {
    if (counts_[place] == kMostCopiedRuns + 1) judge.add_blind_spot(hunt::traps_often_text(frames().front()));
    return std::nullopt;
  }
  const hunt::Instruction instruction(place, *agent_.memory);
  const hunt::TrapAnalysis analysis = instruction.analyse(trapped_registers_in(context), *agent_.memory);
  if (!analysis.is_harmless && !hunt::is_importing_library(site) && !is_in_library()) {
    trap_judge_.on_trap(instruction, analysis, frames(), site, judge, [&](std::int64_t level) {
      agent_.part().users_level = level;
      return "";
    });
  }
  return masked_copy(instruction, place, masks);
}

// Returns false if it is the program's own.
bool SseTraps::take_trap(ucontext_t& context) {
  const ThreadState& thread = agent_.preload.thread();
  std::uint32_t& state = context.uc_mcontext.fpregs->mxcsr;
  const std::uint32_t ours = hunt::unwanted_traps(context.uc_mcontext.fpregs->cwd);
  const std::uint32_t masks = ours & ~state;
  if (masks == 0) return false;
  std::optional<Address> copy;
  const auto judge = [&] {
    // It runs again without ours, and traps again if it is the program's.
    const bool may_be_programs = hunt::may_be_programs_trap(state, ours);
    if (may_be_programs) agent_.part().judge().add_blind_spot(hunt::kMaybeOwnTrap);
    if (!may_be_programs) copy = judge_trap(context, masks);
    if (!copy) snooze();
  };
  // A debugger is to stop at the instruction, which traps once more for that.
  if (!thread.is_inside && !Call::is_in_operation(thread, pointer_to({registers_in(context)[7]})) &&
      agent_.judging(judge))
    return true;
  state |= masks;
  if (copy && agent_.is_hunting()) context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(copy->value);
  return true;
}

void* SseTraps::on_signal(int number, siginfo_t& sent, ucontext_t& context) {
  constexpr greg_t kX87Fault = 16;
  if (number == SIGFPE && sent.si_code == kWakeCode) {
    const bool is_due =
        std::exchange(agent_.preload.thread().is_snoozed, false) || sent.si_value.sival_int != 0;
    if (is_due && agent_.is_hunting()) context.uc_mcontext.fpregs->mxcsr &= ~kTrapMasks;
    return nullptr;
  }
  if (number == SIGFPE && sent.si_code >= FPE_FLTDIV && sent.si_code <= FPE_FLTINV &&
      context.uc_mcontext.gregs[REG_TRAPNO] != kX87Fault && take_trap(context))
    return nullptr;
  void* const handler = signals_.deliver(number, sent);
  if (handler != nullptr) ProgramSignals::unblock();
  if (handler != nullptr) unmask();
  return handler;
}

}  // namespace tensorloupe::agent
