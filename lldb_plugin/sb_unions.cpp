#include "lldb_plugin/sb_unions.h"

#include <array>
#include <map>
#include <mutex>
#include <regex>
#include <set>

#include "lldb_plugin/sb_type.h"

namespace tensorloupe::lldb_plugin {
namespace {

struct Reports {
  std::mutex mutex;
  lldb::SBListener listener{"tensorloupe"};

  // By the names of the module and the member.
  std::map<std::pair<std::string, std::string>, std::set<lldb::user_id_t>> types;

  void take_new() {
    static const std::regex pattern(
        R"((.*) 0x\w+: DW_TAG_member '(\w+)' refers to type (0x\w+) which extends)");
    for (lldb::SBEvent event; listener.GetNextEvent(event);) {
      std::array<char, 1024> text{};
      lldb::SBDebugger::GetDiagnosticFromEvent(event).GetValueForKey("message").GetStringValue(text.data(),
                                                                                               text.size());
      if (std::cmatch found; std::regex_search(text.data(), found, pattern))
        types[{found[1], found[2]}].insert(std::stoull(found[3], nullptr, 16));
    }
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
  if (text_of(lldb::SBDebugger::GetVersionString()).starts_with("lldb version 19."))
    reports().listener.StartListeningForEvents(debugger.GetBroadcaster(), kErrors);
}

lldb::SBType true_type_in_union(lldb::SBType whole, lldb::SBTypeMember& member, lldb::SBModule module) {
  lldb::SBType shown = member.GetType();
  if (!shown.IsArrayType() || shown.GetByteSize() != 0) return shown;
  const std::scoped_lock lock(reports().mutex);
  reports().take_new();
  lldb::SBType element = shown.GetCanonicalType().GetArrayElementType();
  lldb::SBType found;
  for (const lldb::user_id_t id :
       reports().types[{text_of(module.GetFileSpec().GetFilename()), text_of(member.GetName())}]) {
    lldb::SBType candidate = module.GetTypeByID(id);
    if (candidate.GetByteSize() > whole.GetByteSize() ||
        candidate.GetCanonicalType().GetArrayElementType() != element)
      continue;
    if (found.IsValid() && found.GetByteSize() != candidate.GetByteSize()) return shown;
    found = candidate;
  }
  return found.IsValid() ? found : shown;
}

}  // namespace tensorloupe::lldb_plugin
