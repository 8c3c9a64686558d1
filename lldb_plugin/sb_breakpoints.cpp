#include "lldb_plugin/sb_breakpoints.h"

#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/syntax/syntax.h"
#include "lldb_plugin/sb_hidden.h"
#include "lldb_plugin/sb_interrupt.h"
#include "lldb_plugin/sb_notices.h"
#include "lldb_plugin/sb_type.h"
#include "lldb_plugin/sb_variable.h"

namespace tensorloupe::lldb_plugin {
namespace {

struct Placement {
  lldb::SBTarget target;
  lldb::SBBreakpoint breakpoint;
  lldb::watch_id_t watchpoint = 0;
  std::string function;  // If that is what the location names.
  HiddenBreakpoints hidden;
  HiddenBreakpoints bodies;
  std::set<lldb::tid_t> in_prologue;

  bool exists() {
    return watchpoint != 0 ? target.FindWatchpointByID(watchpoint).IsValid() : breakpoint.IsValid();
  }
};

// An entry is used only under its session's lock.
Placement& placement_of(ProbeId probe) { return lasting<Placement>(probe); }

// In optimised code a function may start inside another that is inlined there, and LLDB then selects that
// one.
lldb::SBFrame frame_of(lldb::SBThread& thread, const std::string& function) {
  const std::string name = function.substr(0, function.find('('));
  for (std::uint32_t level = 0; !name.empty(); ++level) {
    lldb::SBFrame frame = thread.GetFrameAtIndex(level);
    const std::string own = text_of(frame.GetFunctionName());
    for (const char* after : {"(", "<", "["}) {
      const std::size_t at = (own + "(").find(name + after);
      if (at != std::string::npos && (at == 0 || !is_word_character(own[at - 1]))) return frame;
    }
    if (!frame.IsInlined()) break;
  }
  return thread.GetFrameAtIndex(0);
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): LLDB hands it back as it is.
void* baton_for(ProbeId probe) { return reinterpret_cast<void*>(static_cast<std::intptr_t>(probe)); }

// LLDB stops before the prologue of a function that g++ built from one line. The arguments' places then still
// hold what an earlier call left there. This gives the function's next row in the line table.
std::optional<Address> body_if_in_prologue(lldb::SBFrame frame) {
  if (!is_at_entry(frame)) return std::nullopt;
  const lldb::SBValueList arguments = frame.GetVariables(true, false, false, false, lldb::eNoDynamicValues);
  for (std::uint32_t i = 0; i < arguments.GetSize(); ++i) {
    if (!is_above_stack(arguments.GetValueAtIndex(i), frame)) continue;
    const lldb::SBTarget target = frame.GetThread().GetProcess().GetTarget();
    const lldb::addr_t body = frame.GetLineEntry().GetEndAddress().GetLoadAddress(target);
    if (body < frame.GetFunction().GetEndAddress().GetLoadAddress(target)) return Address{body};
  }
  return std::nullopt;
}

enum class Position : std::uint8_t { Own, Body, Hidden };

template <Position kPosition>
bool callback(void* baton, lldb::SBProcess& /*process*/, lldb::SBThread& thread,
              lldb::SBBreakpointLocation& location) try {
  const auto probe = static_cast<ProbeId>(reinterpret_cast<std::intptr_t>(baton));
  Placement& placement = placement_of(probe);
  if (!placement.exists()) {
    location.GetBreakpoint().SetEnabled(false);
    return false;
  }
  const auto decide = [&] {
    const lldb::SBFrame frame = frame_of(thread, kPosition == Position::Hidden ? "" : placement.function);
    if (const auto body = kPosition == Position::Own ? body_if_in_prologue(frame) : std::nullopt) {
      placement.bodies.add(placement.target, *body, callback<Position::Body>, baton);
      placement.in_prologue.insert(thread.GetThreadID());
      return false;
    }
    if (kPosition == Position::Body && placement.in_prologue.erase(thread.GetThreadID()) == 0) return false;
    return should_stop(frame, probe, kPosition == Position::Hidden);
  };
  begin_hit();
  bool stops = decide();
  // In a prologue, the press is left for the hit that follows.
  if (placement.in_prologue.empty() && take_interrupt()) stops = true;
  if (stops) note_wanted_stop(thread.GetProcess());
  end_hit(stops);
  return stops;
} catch (const std::exception&) {
  end_hit(true);
  return true;
}

Error refusal(const std::string& reason) { return {ErrorKind::Evaluation, reason, ""}; }

}  // namespace

void adopt_breakpoint(ProbeId probe, const lldb::SBTarget& target, const lldb::SBBreakpoint& breakpoint) {
  placement_of(probe) = {target, breakpoint};
  listen_for_interrupts();
}

void clear_hidden_breakpoints(ProbeId probe) { placement_of(probe).hidden.clear(); }

lldb::SBBreakpoint LldbBreakpoints::create(const std::string& location, std::string& function) {
  if (const auto address =
          parse_address(trim(std::string_view(location).substr(location.starts_with('*') ? 1 : 0)));
      address && (location.starts_with('*') || location.starts_with("0x")))
    return target_.BreakpointCreateByAddress(address->value);
  const std::size_t colon = location.rfind(':');
  const std::optional<std::int64_t> line = parse_integer(location.substr(colon + 1));
  if (!line) {
    function = without_single_quotes(unquoted(location));
    return target_.BreakpointCreateByName(function.c_str());
  }
  const lldb::SBFileSpec file = colon == std::string::npos
                                    ? frame_.GetLineEntry().GetFileSpec()
                                    : lldb::SBFileSpec(unquoted(location.substr(0, colon)).c_str(), false);
  if (!file.IsValid() || *line < 1 || std::cmp_greater(*line, UINT32_MAX))
    throw refusal("there is no such line, or no current file");
  return target_.BreakpointCreateByLocation(file, *line);
}

Breakpoints::Placed LldbBreakpoints::add(const std::string& location, ProbeId probe) {
  if (!target_.IsValid()) throw refusal("there is no target yet");
  Placement placement{target_};
  placement.breakpoint = create(location, placement.function);
  if (!placement.breakpoint.IsValid()) throw refusal("LLDB does not take that location");
  placement.breakpoint.SetCallback(callback<Position::Own>, baton_for(probe));
  placement_of(probe) = placement;
  listen_for_interrupts();
  return {placement.breakpoint.GetID(), placement.breakpoint.GetNumLocations() == 0};
}

void LldbBreakpoints::add_hidden(Address address, ProbeId probe) {
  placement_of(probe).hidden.add(target_, address, callback<Position::Hidden>, baton_for(probe));
}

void LldbBreakpoints::remove_hidden(Address address, ProbeId probe) {
  placement_of(probe).hidden.remove(address, frame_.GetThread());
}

// The SB API has no callback for a watchpoint, so a command of ours reports the hit.
Breakpoints::Placed LldbBreakpoints::watch(Range range, const std::string& /*c_type*/, ProbeId probe) {
  lldb::SBError error;
  lldb::SBWatchpoint watchpoint = target_.WatchAddress(range.begin.value, range.size, false, true, error);
  if (!watchpoint.IsValid()) throw refusal(text_of(error.GetCString()));
  const std::string number = std::to_string(watchpoint.GetID());
  lldb::SBCommandReturnObject result;
  lldb::SBExecutionContext context(target_);
  const std::string command =
      "watchpoint command add --one-liner 'tensor-watch --check " + number + "' " + number;
  target_.GetDebugger().GetCommandInterpreter().HandleCommand(command.c_str(), context, result);
  placement_of(probe) = {.target = target_, .watchpoint = watchpoint.GetID()};
  return {watchpoint.GetID(), false};
}

void LldbBreakpoints::remove(ProbeId probe) {
  Placement& placement = placement_of(probe);
  unsubscribe(target_, probe);
  placement.target.BreakpointDelete(placement.breakpoint.GetID());
}

bool LldbBreakpoints::exists(ProbeId probe) {
  Placement& placement = placement_of(probe);
  if (placement.exists()) return true;
  placement.hidden.clear();
  placement.bodies.clear();
  placement = {};
  return false;
}

}  // namespace tensorloupe::lldb_plugin
