// LLDB's events come after the program has gone on. So a notice is a breakpoint in the C runtime, or a stop
// hook.
#include "lldb_plugin/sb_notices.h"

#include <array>
#include <utility>

#include "core/base/error.h"
#include "lldb_plugin/sb_breakpoints.h"
#include "lldb_plugin/sb_hidden.h"
#include "lldb_plugin/sb_process.h"
#include "lldb_plugin/sb_type.h"

namespace tensorloupe::lldb_plugin {
namespace {

struct Subscription {
  ProbeId probe = 0;
  bool takes_signals = false;
  bool has_hooks = false;
  lldb::SBTarget target;
  lldb::SBBreakpoint at_exit;
  std::uint32_t wanted_stop = 0;
};

Subscription& subscription_of(lldb::SBDebugger debugger) { return lasting<Subscription>(debugger.GetID()); }

int signal_number(lldb::SBProcess process) {
  return process.GetUnixSignals().GetSignalNumberFromName("SIGFPE");
}

template <Notice kNotice>
bool on_breakpoint(void* /*baton*/, lldb::SBProcess& process, lldb::SBThread& thread,
                   lldb::SBBreakpointLocation& /*location*/) try {
  const lldb::SBTarget target = process.GetTarget();
  notify(target, thread.GetFrameAtIndex(0), subscription_of(target.GetDebugger()).probe, kNotice);
  return false;
} catch (const std::exception&) {
  return false;
}

// True takes the command's place.
bool before_detach(void* baton, const char** /*words*/) try {
  Subscription& subscription = *static_cast<Subscription*>(baton);
  return subscription.takes_signals &&
         notify(subscription.target, subscription.target.GetProcess().GetSelectedThread().GetFrameAtIndex(0),
                subscription.probe, Notice::Detaching);
} catch (const std::exception&) {
  return false;
}

// A breakpoint whose callback has let it pass still counts as a thread's reason to stop.
bool is_at_hidden_breakpoints(lldb::SBThread& thread, lldb::SBTarget& target) {
  for (std::size_t i = 0; i < thread.GetStopReasonDataCount(); i += 2) {
    const auto number = static_cast<lldb::break_id_t>(thread.GetStopReasonDataAtIndex(i));
    if (number > 0 && !is_hidden(target.FindBreakpointByID(number))) return false;
  }
  return true;
}

}  // namespace

void LldbProcess::subscribe(ProbeId probe) {
  if (!target_.IsValid())
    throw Error(ErrorKind::NoProcess, "there is no target yet", "name the program first, with target create");
  Subscription& subscription = subscription_of(target_.GetDebugger());
  subscription.probe = probe;
  subscription.target = target_;
  // The second serves a program that is linked statically.
  std::array<const char*, 2> loaders{"_dl_debug_state", "__libc_start_main"};
  lldb::SBBreakpoint at_load =
      target_.BreakpointCreateByNames(loaders.data(), loaders.size(), lldb::eFunctionNameTypeFull, {}, {});
  at_load.SetCallback(on_breakpoint<Notice::CodeLoaded>, nullptr);
  hide(target_, at_load);
  subscription.at_exit = target_.BreakpointCreateByName("_exit", lldb::eFunctionNameTypeFull, {}, {});
  subscription.at_exit.SetCallback(on_breakpoint<Notice::Ended>, nullptr);
  hide(target_, subscription.at_exit);
  adopt_breakpoint(probe, target_, at_load);
}

void LldbProcess::subscribe_to_signals(ProbeId /*probe*/) {
  Subscription& subscription = subscription_of(target_.GetDebugger());
  if (!subscription.has_hooks || subscription.target != target_) {
    lldb::SBCommandInterpreter interpreter = target_.GetDebugger().GetCommandInterpreter();
    lldb::SBCommandReturnObject result;
    lldb::SBExecutionContext context(target_);
    if (target_.IsValid())
      interpreter.HandleCommand("target stop-hook add --script-class tensorloupe_lldb.StopHook", context,
                                result);
    if (target_.IsValid() && !result.Succeeded())
      throw Error(ErrorKind::Unsupported, "--fast needs a stop hook, and so an LLDB with Python",
                  "hunt without --fast, or in GDB");
    for (const char* command : {"process detach", "quit"})
      interpreter.SetCommandOverrideCallback(command, before_detach, &subscription);
    subscription.has_hooks = target_.IsValid();
  }
  subscription.takes_signals = target_.IsValid();
}

void LldbProcess::pass_signal(bool passes) {
  lldb::SBProcess process = target_.GetProcess();
  process.GetUnixSignals().SetShouldSuppress(signal_number(process), !passes);
}

void note_wanted_stop(lldb::SBProcess process) {
  subscription_of(process.GetTarget().GetDebugger()).wanted_stop = process.GetStopID();
}

bool decide_stop(lldb::SBTarget target) {
  const Subscription& subscription = subscription_of(target.GetDebugger());
  lldb::SBProcess process = target.GetProcess();
  bool has_signal = false;
  bool stops = subscription.wanted_stop == process.GetStopID();
  for (std::uint32_t i = 0; subscription.takes_signals && i < process.GetNumThreads(); ++i) {
    lldb::SBThread thread = process.GetThreadAtIndex(i);
    const lldb::StopReason reason = thread.GetStopReason();
    if (reason == lldb::eStopReasonSignal &&
        std::cmp_equal(thread.GetStopReasonDataAtIndex(0), signal_number(process))) {
      has_signal = true;
      if (!notify(target, thread.GetFrameAtIndex(0), subscription.probe, Notice::ArithmeticSignal)) continue;
      process.SetSelectedThread(thread);
      stops = true;
    } else if (reason == lldb::eStopReasonBreakpoint) {
      stops = stops || !is_at_hidden_breakpoints(thread, target);
    } else if (reason != lldb::eStopReasonNone && reason != lldb::eStopReasonInvalid &&
               reason != lldb::eStopReasonTrace) {
      stops = true;
    }
  }
  return stops || !has_signal;
}

void unsubscribe(const lldb::SBTarget& target, ProbeId probe) {
  Subscription& subscription = subscription_of(target.GetDebugger());
  if (subscription.probe != probe) return;
  subscription.at_exit.SetEnabled(false);
  subscription.probe = 0;
  subscription.takes_signals = false;
}

}  // namespace tensorloupe::lldb_plugin
