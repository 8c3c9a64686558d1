#include "core/agent/x86_64/program_signals.h"

#include <unistd.h>

#include "core/hunt/engines/trap_judge.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::agent {
namespace {

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

}  // namespace

int ProgramSignals::handle_arithmetic_signal(Setter* set, const struct sigaction& programs) const {
  struct sigaction ours = programs;
  ours.sa_sigaction = agent_.preload.signal_entry;
  ours.sa_flags = SA_SIGINFO | SA_RESTART | (programs.sa_flags & SA_ONSTACK);
  return set(SIGFPE, &ours, nullptr);
}

bool ProgramSignals::take_over() {
  has_taken_over_ =
      sigaction(SIGFPE, nullptr, &arithmetic_) == 0 && handle_arithmetic_signal(sigaction, arithmetic_) == 0;
  return has_taken_over_;
}

bool ProgramSignals::unblock() {
  sigset_t set;
  sigset_t before;
  sigemptyset(&set);
  sigaddset(&set, SIGFPE);
  return pthread_sigmask(SIG_UNBLOCK, &set, &before) == 0 && sigismember(&before, SIGFPE) == 1;
}

void ProgramSignals::on_action(Call& call) {
  const auto number = static_cast<int>(call.argument(0));
  const auto* const given = pointer_to<const struct sigaction>({call.argument(1)});
  auto* const old = pointer_to<struct sigaction>({call.argument(2)});
  if (!has_taken_over_ || number <= 0 || number >= NSIG || getpid() != agent_.pid) return;
  struct sigaction wanted = given != nullptr ? *given : arithmetic_;
  if (number == SIGFPE) {
    if (old != nullptr) *old = arithmetic_;
    if (given != nullptr) arithmetic_ = wanted;
    return call.return_with(handle_arithmetic_signal(call.original<Setter>(), wanted));
  }
  void* const before = handlers_[number];
  if (given != nullptr && has_handler(wanted) && wanted.sa_sigaction != agent_.preload.signal_entry)
    handlers_[number] =
        reinterpret_cast<void*>(std::exchange(wanted.sa_sigaction, agent_.preload.signal_entry));
  const int result = call.original<Setter>()(number, given != nullptr ? &wanted : nullptr, old);
  if (result == 0 && old != nullptr && old->sa_sigaction == agent_.preload.signal_entry)
    old->sa_handler = reinterpret_cast<sighandler_t>(before);
  call.return_with(result);
}

void ProgramSignals::on_mask(Call& call) const {
  const auto how = static_cast<int>(call.argument(0));
  const auto* const given = pointer_to<const sigset_t>({call.argument(1)});
  auto* const old = pointer_to<sigset_t>({call.argument(2)});
  if (!has_taken_over_ || (given != nullptr && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK))
    return;
  ThreadState& thread = agent_.preload.thread();
  const bool was_blocked = thread.blocks_signal;
  sigset_t wanted;
  if (given != nullptr) {
    // The kernel reads no more, and so the program may have given no more.
    std::memcpy(&wanted, given, kWord);
    const bool has = sigismember(&wanted, SIGFPE) == 1;
    thread.blocks_signal = how == SIG_SETMASK ? has : has ? how == SIG_BLOCK : was_blocked;
    if (how != SIG_UNBLOCK) sigdelset(&wanted, SIGFPE);
  }
  if (!thread.blocks_signal && std::exchange(thread.has_pending_signal, false)) std::ignore = raise(SIGFPE);
  const int result =
      call.original<int(int, const sigset_t*, sigset_t*)>()(how, given != nullptr ? &wanted : nullptr, old);
  if (result == 0 && old != nullptr && was_blocked) sigaddset(old, SIGFPE);
  call.return_with(result);
}

void* ProgramSignals::deliver(int number, siginfo_t& sent) {
  if (number != SIGFPE) return handlers_[number];
  ThreadState& thread = agent_.preload.thread();
  const struct sigaction action = arithmetic_;
  // A fault can be neither blocked nor ignored.
  const bool is_fault = sent.si_code > 0 && sent.si_code != SI_KERNEL;
  if (!is_fault && (thread.blocks_signal || action.sa_handler == SIG_IGN)) {
    thread.has_pending_signal = thread.blocks_signal;
    return nullptr;
  }
  if (has_handler(action) && !thread.blocks_signal) {
    if ((action.sa_flags & SA_RESETHAND) != 0) arithmetic_.sa_handler = SIG_DFL;
    return reinterpret_cast<void*>(action.sa_handler);
  }
  // It comes again once we return, and a debugger must not pass it on then.
  if (agent_.plan.at_finding == hunt::AgentPlan::AtFinding::Stop && !thread.is_inside) {
    agent_.judging([&] {
      agent_.part().send("note", std::string("tensor-hunt: ") + hunt::kOwnSignal + "\n",
                         {{"stopped_thread", own_thread_id()}});
    });
  }
  std::ignore = std::signal(SIGFPE, SIG_DFL);
  if (!is_fault) std::ignore = raise(SIGFPE);
  return nullptr;
}

}  // namespace tensorloupe::agent
