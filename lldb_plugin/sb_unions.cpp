#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <regex>

#include "lldb_plugin/sb_type.h"

namespace tensorloupe::lldb_plugin {
namespace {

struct Reports {
  std::mutex mutex;
  lldb::SBListener listener{"tensorloupe"};
  bool has_all = false;  // We were listening before any program ran.

  // By the names of the module and the member: the array's type for each union that has such a member.
  std::map<std::pair<std::string, std::string>, std::map<lldb::user_id_t, lldb::user_id_t>> types;

  void take_new() {
#if __has_include(<lldb/API/SBAddressRange.h>)  // From 19.
    static const std::regex pattern(
        R"((.*) 0x\w+: DW_TAG_member '(\w+)' refers to type (0x\w+) which extends beyond the bounds of (0x\w+))");
    for (lldb::SBEvent event; listener.GetNextEvent(event);) {
      std::array<char, 1024> text{};
      lldb::SBDebugger::GetDiagnosticFromEvent(event).GetValueForKey("message").GetStringValue(text.data(),
                                                                                               text.size());
      if (std::cmatch found; std::regex_search(text.data(), found, pattern))
        types[{found[1], found[2]}][std::stoull(found[4], nullptr, 16)] = std::stoull(found[3], nullptr, 16);
    }
#else
    has_all = false;
#endif
  }
};

// Never destroyed, as LLDB is gone by then.
Reports& reports() {
  static auto& all = *new Reports();
  return all;
}

}  // namespace

void listen_for_lost_lengths(lldb::SBDebugger& debugger) {
  constexpr std::uint32_t kErrors = 1 << 2;
  if (!text_of(lldb::SBDebugger::GetVersionString()).starts_with("lldb version 19.")) return;
  reports().listener.StartListeningForEvents(debugger.GetBroadcaster(), kErrors);
  reports().has_all = !debugger.GetSelectedTarget().GetProcess().IsValid();
}

lldb::SBType true_type_in_union(lldb::SBType whole, lldb::SBTypeMember& member, const Origin& origin) {
  lldb::SBType shown = member.GetType();
  if (!shown.IsArrayType() || text_of(shown.GetName()).find("[]") == std::string::npos) return shown;
  if (!origin.target.IsValid()) return shown.GetArrayElementType().GetArrayType(1);
  lldb::SBModule module = origin.module;
  Reports& all = reports();
  const std::scoped_lock lock(all.mutex);
  all.take_new();
  const auto& candidates =
      all.types[{text_of(module.GetFileSpec().GetFilename()), text_of(member.GetName())}];
  for (const auto& [parent, array] : candidates) {
    if (module.GetTypeByID(parent) == whole) return module.GetTypeByID(array);
  }
  // Of an array of one element, LLDB reports nothing. A report may name a separate file of debug info.
  const bool is_unreported = std::ranges::none_of(all.types, [&](const auto& entry) {
    return entry.first.second == text_of(member.GetName()) && !entry.second.empty();
  });
  return all.has_all && is_unreported ? shown.GetArrayElementType().GetArrayType(1) : shown;
}

}  // namespace tensorloupe::lldb_plugin
