#include "lldb_plugin/sb_hidden.h"

#include "core/base/error.h"

namespace tensorloupe::lldb_plugin {
namespace {

// Breakpoints of this name are left out of `breakpoint list`.
constexpr const char* kHiddenName = "tensorloupe_return";

// One that is out of use is only disabled, which is faster to undo. Past this many, those are deleted.
constexpr std::size_t kMostKept = 256;

// It ends with the byte that the breakpoint replaces.
template <class Code>
Code code_at(lldb::SBProcess process, Address address) {
  Code code{};
  lldb::SBError error;
  process.ReadMemory(address.value + 1 - code.size(), code.data(), code.size(), error);
  return code;
}

// lldb-server may keep its record of a breakpoint whose library was unloaded, and then takes the next one
// there for set. Taking that one out clears the record, if the code is the same. A record that stays shows
// the old code.
void set_where_one_was_unloaded(lldb::SBTarget& target, lldb::SBBreakpoint& breakpoint, Address address) {
  breakpoint.SetEnabled(false);
  breakpoint.SetEnabled(true);
  lldb::SBAddress place = target.ResolveLoadAddress(address.value);
  lldb::SBError error;
  const std::uint32_t in_file =
      place.GetSection().GetSectionData(place.GetOffset(), 4).GetUnsignedInt32(error, 0);
  if (error.Success() && target.GetProcess().ReadUnsignedFromMemory(address.value, 4, error) != in_file)
    throw Error(ErrorKind::Unsupported, "LLDB cannot set a breakpoint where an unloaded library had one",
                "use GDB");
}

}  // namespace

void hide(lldb::SBTarget& target, lldb::SBBreakpoint& breakpoint) {
  // Each change of the name is applied to every breakpoint.
  lldb::SBBreakpointName name(target, kHiddenName);
  if (name.GetAllowList()) {
    name.SetAllowList(false);
    name.SetAllowDelete(false);
    name.SetAllowDisable(false);
  }
  breakpoint.AddName(kHiddenName);
}

bool is_hidden(lldb::SBBreakpoint breakpoint) { return breakpoint.MatchesName(kHiddenName); }

void HiddenBreakpoints::add(lldb::SBTarget target, Address address, lldb::SBBreakpointHitCallback callback,
                            void* baton) {
  target_ = target;
  if (disabled_ >= kMostKept && !all_.contains(address)) {
    disabled_ = 0;
    std::erase_if(all_, [&](auto& entry) {
      lldb::SBBreakpoint breakpoint = entry.second.breakpoint;
      if (breakpoint.IsEnabled()) return false;
      target.BreakpointDelete(breakpoint.GetID());
      return true;
    });
  }
  Hidden& hidden = all_[address];
  // Its module may have moved or gone since.
  if (hidden.breakpoint.IsValid() &&
      hidden.breakpoint.GetLocationAtIndex(0).GetLoadAddress() == address.value) {
    hidden.breakpoint.SetEnabled(true);
  } else {
    if (hidden.breakpoint.IsValid()) target.BreakpointDelete(hidden.breakpoint.GetID());
    hidden = {target.BreakpointCreateByAddress(address.value)};
    if (!hidden.breakpoint.IsValid()) {
      throw Error(ErrorKind::Evaluation, "cannot set a breakpoint where the function returns",
                  "leave out --on-return");
    }
    hidden.breakpoint.SetCallback(callback, baton);
    hide(target, hidden.breakpoint);
  }
  if (unloaded_.erase(address) != 0) set_where_one_was_unloaded(target, hidden.breakpoint, address);
  if (target.ResolveLoadAddress(address.value).GetSection().IsValid()) return;
  hidden.generated = code_at<Code>(target.GetProcess(), address);
  if (guard_.IsValid()) return;
  guard_ = target.BreakpointCreateByName("_dl_debug_state");
  guard_.SetCallback(on_load, this);
  hide(target, guard_);
}

// LLDB would report the hit of a thread whose breakpoint is gone before its turn. That turn removes it.
void HiddenBreakpoints::remove(Address address, const lldb::SBThread& thread) {
  const auto found = all_.find(address);
  if (found == all_.end()) return;
  lldb::SBProcess process = lldb::SBThread(thread).GetProcess();
  for (std::uint32_t i = process.GetNumThreads(); i-- > 0;) {
    lldb::SBThread other = process.GetThreadAtIndex(i);
    if (other.GetThreadID() == thread.GetThreadID()) break;
    if (other.GetStopReason() == lldb::eStopReasonBreakpoint &&
        other.GetFrameAtIndex(0).GetPC() == address.value)
      return;
  }
  found->second.breakpoint.SetEnabled(false);
  if (!found->second.generated && !target_.ResolveLoadAddress(address.value).GetSection().IsValid())
    unloaded_.insert(address);
  ++disabled_;
}

void HiddenBreakpoints::clear() {
  for (const auto& [address, hidden] : all_) target_.BreakpointDelete(hidden.breakpoint.GetID());
  all_.clear();
  if (guard_.IsValid()) target_.BreakpointDelete(guard_.GetID());
}

bool HiddenBreakpoints::on_load(void* baton, lldb::SBProcess& process, lldb::SBThread& /*thread*/,
                                lldb::SBBreakpointLocation& /*location*/) {
  for (auto& [address, hidden] : static_cast<HiddenBreakpoints*>(baton)->all_) {
    if (hidden.generated && hidden.generated != code_at<Code>(process, address))
      hidden.breakpoint.SetEnabled(false);
  }
  return false;
}

}  // namespace tensorloupe::lldb_plugin
