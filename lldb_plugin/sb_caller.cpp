#include "lldb_plugin/sb_caller.h"

#include <algorithm>
#include <future>
#include <utility>

#include "core/base/cancellation.h"
#include "core/base/signals.h"
#include "core/base/text.h"
#include "lldb_plugin/sb_common.h"
#include "lldb_plugin/sb_hidden.h"
#include "lldb_plugin/sb_interrupt.h"

namespace tensorloupe::lldb_plugin {
namespace {

// LLDB counts the end of each call as a stop.
struct OwnStops {
  std::uint32_t count = 0;
};
std::uint32_t& own_stops(lldb::SBProcess process) { return lasting<OwnStops>(process.GetUniqueID()).count; }

// During a command, LLDB only notes a Ctrl-C. While this lives, one halts the process.
class HaltOnInterrupt {
 public:
  explicit HaltOnInterrupt(const lldb::SBProcess& process) : process_(process) {
    begin_hit();
    const SignalsBlocked blocked;
    watcher_ = std::async(std::launch::async, [this, done = done_.get_future()] {
      while (done.wait_for(kPollInterval) == std::future_status::timeout) {
        was_pressed_ = take_interrupt() || was_pressed_;
        if (was_pressed_) process_.SendAsyncInterrupt();
      }
    });
  }

  // Returns whether it was pressed.
  bool finish() {
    done_.set_value();
    watcher_.wait();
    end_hit(true);
    return was_pressed_;
  }

 private:
  lldb::SBProcess process_;
  bool was_pressed_ = false;
  std::promise<void> done_;
  std::future<void> watcher_;
};

// "SIGSEGV" out of "Execution was interrupted, reason: signal SIGSEGV: address not mapped to object."
std::string reason_in(const std::string& message) {
  std::string_view text = message;
  const std::size_t start = text.find("signal SIG");
  if (start == std::string_view::npos) return std::string(take_line(text));
  text.remove_prefix(text.find("SIG", start));
  return {text.begin(), std::ranges::find_if_not(text, is_word_character)};
}

// A runtime's thread may happen to be at a breakpoint of LLDB's own, as for generated code, or at a hidden
// one.
bool has_own_stop(lldb::SBThread& thread) {
  lldb::SBProcess process = thread.GetProcess();
  const auto datum = [&](std::size_t i) { return static_cast<int>(thread.GetStopReasonDataAtIndex(i)); };
  switch (thread.GetStopReason()) {
    case lldb::eStopReasonBreakpoint:
      for (std::size_t i = 0; i < thread.GetStopReasonDataCount(); i += 2) {
        if (datum(i) > 0 && !is_hidden(process.GetTarget().FindBreakpointByID(datum(i)))) return true;
      }
      return false;
    case lldb::eStopReasonSignal:
      return !process.GetUnixSignals().GetShouldSuppress(datum(0));
    case lldb::eStopReasonWatchpoint:
    case lldb::eStopReasonPlanComplete:
      return true;
    default:
      return false;
  }
}

}  // namespace

std::uint64_t LldbCaller::move_count() {
  lldb::SBProcess process = target_.GetProcess();
  return process.GetStopID(true) - own_stops(process);
}

// Another thread that has a breakpoint or a signal of its own stays where it is.
void LldbCaller::hold_stopped_threads(std::vector<lldb::addr_t>& stops) {
  lldb::SBProcess process = target_.GetProcess();
  for (std::uint32_t i = 0; i < process.GetNumThreads(); ++i) {
    lldb::SBThread thread = process.GetThreadAtIndex(i);
    if (!has_own_stop(thread)) continue;
    if (thread.GetStopReason() == lldb::eStopReasonBreakpoint)
      stops.push_back(thread.GetFrameAtIndex(0).GetPC());
    if (thread != frame_.GetThread() && !thread.IsSuspended() && thread.Suspend()) held_.push_back(thread);
  }
}

// A breakpoint that a call ignores still counts the hit. The place of a stop stays as it is, or LLDB would
// forget why it has stopped.
void LldbCaller::begin_calls() {
  listen_for_interrupts();
  std::vector<lldb::addr_t> stops;
  hold_stopped_threads(stops);
  for (std::uint32_t i = 0; i < target_.GetNumBreakpoints(); ++i) {
    lldb::SBBreakpoint breakpoint = target_.GetBreakpointAtIndex(i);
    if (!breakpoint.IsEnabled()) continue;
    const auto is_its = [&](lldb::addr_t stop) { return breakpoint.FindLocationByAddress(stop).IsValid(); };
    if (std::ranges::none_of(stops, is_its)) {
      breakpoints_.emplace_back(breakpoint).SetEnabled(false);
      continue;
    }
    for (std::uint32_t k = 0; k < breakpoint.GetNumLocations(); ++k) {
      lldb::SBBreakpointLocation location = breakpoint.GetLocationAtIndex(k);
      if (location.IsEnabled() && std::ranges::count(stops, location.GetLoadAddress()) == 0)
        locations_.emplace_back(location).SetEnabled(false);
    }
  }
  for (std::uint32_t i = 0; i < target_.GetNumWatchpoints(); ++i) {
    lldb::SBWatchpoint watchpoint = target_.GetWatchpointAtIndex(i);
    if (watchpoint.IsEnabled()) watchpoints_.emplace_back(watchpoint).SetEnabled(false);
  }
}

void LldbCaller::end_calls() {
  for (lldb::SBBreakpoint& breakpoint : std::exchange(breakpoints_, {})) breakpoint.SetEnabled(true);
  for (lldb::SBBreakpointLocation& location : std::exchange(locations_, {})) location.SetEnabled(true);
  for (lldb::SBWatchpoint& watchpoint : std::exchange(watchpoints_, {})) watchpoint.SetEnabled(true);
  for (lldb::SBThread& thread : std::exchange(held_, {})) thread.Resume();
}

Caller::Outcome LldbCaller::call(Address function, std::span<const std::uint64_t> arguments, Threads threads,
                                 std::chrono::milliseconds limit) {
  // The values have no names, and the language no classes, so that LLDB searches no debug info.
  const std::string word = "unsigned long long";
  const auto values = mapped(arguments, [](std::uint64_t value) { return hex({value}) + "ULL"; });
  const std::string types = join(std::vector(values.size(), word), ", ");
  const std::string text =
      "((" + word + " (*)(" + types + "))" + hex(function) + ")(" + join(values, ", ") + ")";
  lldb::SBExpressionOptions options;
  options.SetLanguage(lldb::eLanguageTypeC);
  options.SetAutoApplyFixIts(false);
  options.SetIgnoreBreakpoints(true);
  options.SetUnwindOnError(true);
  options.SetTrapExceptions(false);
  options.SetSuppressPersistentResult(true);
  options.SetStopOthers(threads == Threads::OnlyThis);
  options.SetTryAllThreads(false);
  options.SetTimeoutInMicroSeconds(std::chrono::microseconds(limit).count());

  lldb::SBProcess process = target_.GetProcess();
  lldb::SBThread selected = process.GetSelectedThread();
  const std::uint32_t level = selected.GetSelectedFrame().GetFrameID();
  const std::uint32_t stops_before = process.GetStopID(true);
  const auto start = std::chrono::steady_clock::now();
  HaltOnInterrupt halt(process);
  lldb::SBValue result = frame_.GetThread().GetFrameAtIndex(0).EvaluateExpression(text.c_str(), options);
  const bool was_pressed = halt.finish();
  own_stops(process) += process.GetStopID(true) - stops_before;
  lldb::SBError error = result.GetError();
  if (error.Success()) {
    // A press that came too late for this call ends the command all the same.
    if (was_pressed) return {Outcome::Kind::Interrupted};
    return {Outcome::Kind::Returned, result.GetValueAsUnsigned()};
  }
  process.SetSelectedThread(selected);
  selected.SetSelectedFrame(level);
  const std::string reason = reason_in(text_of(error.GetCString()));
  if (was_pressed || reason == "SIGINT") return {Outcome::Kind::Interrupted};
  if (std::chrono::steady_clock::now() - start >= limit) return {Outcome::Kind::TimedOut};
  return {Outcome::Kind::Failed, 0, reason};
}

}  // namespace tensorloupe::lldb_plugin
