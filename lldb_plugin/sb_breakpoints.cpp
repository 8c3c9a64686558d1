#include "lldb_plugin/sb_breakpoints.h"

#include <map>
#include <mutex>
#include <utility>

#include "core/commands/syntax.h"
#include "core/host/error.h"
#include "core/host/text.h"
#include "lldb_plugin/sb_type.h"

namespace tensorloupe::lldb_plugin {
namespace {

// Breakpoints of this name are left out of `breakpoint list`.
constexpr const char* kHiddenName = "tensorloupe_return";

struct Placement {
  lldb::SBTarget target;
  lldb::SBBreakpoint breakpoint;
  lldb::watch_id_t watchpoint = 0;
  std::string function;  // If that is what the location names.
  std::uint32_t process = 0;
  std::map<Address, lldb::SBBreakpoint> returns;

  bool exists() {
    return watchpoint != 0 ? target.FindWatchpointByID(watchpoint).IsValid() : breakpoint.IsValid();
  }

  void drop_returns() {
    for (auto& [address, helper] : returns) target.BreakpointDelete(helper.GetID());
    returns.clear();
  }
};

// An entry is used only under its session's lock, but the map is shared by all the debuggers of the process.
// It is never destroyed, as LLDB is gone by then.
Placement& placement_of(ProbeId probe) {
  static std::mutex mutex;
  static auto& placements = *new std::map<ProbeId, Placement>();
  const std::scoped_lock lock(mutex);
  return placements[probe];
}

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

template <bool kIsReturn>
bool callback(void* baton, lldb::SBProcess& /*process*/, lldb::SBThread& thread,
              lldb::SBBreakpointLocation& location) try {
  const auto probe = static_cast<ProbeId>(reinterpret_cast<std::intptr_t>(baton));
  Placement& placement = placement_of(probe);
  if (!placement.exists()) {
    location.GetBreakpoint().SetEnabled(false);
    return false;
  }
  return should_stop(frame_of(thread, kIsReturn ? "" : placement.function), probe, kIsReturn);
} catch (const std::exception&) {
  return true;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): LLDB hands it back as it is.
void* baton_for(ProbeId probe) { return reinterpret_cast<void*>(static_cast<std::intptr_t>(probe)); }

Error refusal(const std::string& reason) { return {ErrorKind::Evaluation, reason, ""}; }

}  // namespace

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
  placement.breakpoint.SetCallback(callback<false>, baton_for(probe));
  placement_of(probe) = placement;
  return {placement.breakpoint.GetID(), placement.breakpoint.GetNumLocations() == 0};
}

void LldbBreakpoints::add_return(Address address, ProbeId probe) {
  Placement& placement = placement_of(probe);
  const std::uint32_t process = target_.GetProcess().GetUniqueID();
  if (std::exchange(placement.process, process) != process) placement.drop_returns();
  lldb::SBBreakpoint& helper = placement.returns[address];
  if (helper.IsValid() && helper.IsEnabled()) return;
  if (helper.IsValid()) return helper.SetEnabled(true);
  helper = target_.BreakpointCreateByAddress(address.value);
  if (!helper.IsValid())
    throw refusal("cannot set a breakpoint where the function returns; leave out --on-return");
  helper.SetCallback(callback<true>, baton_for(probe));
  lldb::SBBreakpointName(target_, kHiddenName).SetAllowList(false);
  helper.AddName(kHiddenName);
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
  placement.target.BreakpointDelete(placement.breakpoint.GetID());
}

bool LldbBreakpoints::exists(ProbeId probe) {
  Placement& placement = placement_of(probe);
  if (placement.exists()) return true;
  placement.drop_returns();
  placement = {};
  return false;
}

}  // namespace tensorloupe::lldb_plugin
