#include "lldb_plugin/sb_layout.h"

#include <map>
#include <mutex>

namespace tensorloupe::lldb_plugin {
namespace {

bool is_virtual_base(lldb::SBType record, lldb::SBType base) {
  for (std::uint32_t i = 0; i < record.GetNumberOfVirtualBaseClasses(); ++i) {
    if (record.GetVirtualBaseClassAtIndex(i).GetType() == base) return true;
  }
  return false;
}

RecordLayout assumed_layout(lldb::SBType record) {
  RecordLayout layout{static_cast<std::int64_t>(record.GetByteSize())};
  const bool is_union = record.GetTypeClass() == lldb::eTypeClassUnion;
  for_each_part(record, [&](lldb::SBTypeMember& member, bool is_base) {
    // g++ gives a union's members no offset, and LLDB 19 makes one up.
    std::optional<std::int64_t> offset = is_union ? 0 : member.GetOffsetInBytes();
    if (is_base && is_virtual_base(record, member.GetType())) offset.reset();
    layout.parts.push_back({is_base ? "" : text_of(member.GetName()), offset});
  });
  return layout;
}

}  // namespace

std::shared_ptr<DebugInfo> debug_info_of(const lldb::SBModule& module) {
  struct Opened {
    std::optional<std::string> build_id;
    std::shared_ptr<DebugInfo> info;
  };
  static std::mutex mutex;
  static std::map<std::string, Opened> all;
  if (!module.IsValid()) return nullptr;
  const std::string path = path_of(module.GetSymbolFileSpec());
  std::string build_id = text_of(module.GetUUIDString());
  std::erase(build_id, '-');
  const std::scoped_lock lock(mutex);
  Opened& opened = all[path];
  if (opened.build_id != build_id) opened = {build_id, DebugInfo::open(path, build_id)};
  return opened.info;
}

void for_each_part(lldb::SBType record, const std::function<void(lldb::SBTypeMember&, bool)>& visit) {
  const auto take = [&](lldb::SBTypeMember member, bool is_base) {
    if (member.GetType().IsValid() && !member.IsBitfield()) visit(member, is_base);
  };
  for (std::uint32_t i = 0; i < record.GetNumberOfDirectBaseClasses(); ++i)
    take(record.GetDirectBaseClassAtIndex(i), true);
  for (std::uint32_t i = 0; i < record.GetNumberOfFields(); ++i) take(record.GetFieldAtIndex(i), false);
}

std::optional<RecordLayout> true_layout(lldb::SBType record, const Origin& origin) {
  static const bool may_misplace =
      text_of(lldb::SBDebugger::GetVersionString()).find("version 19.") != std::string::npos;
  RecordLayout assumed = assumed_layout(record);
  const std::string name = text_of(record.GetName());
  const std::shared_ptr<DebugInfo> info = debug_info_of(origin.module);
  if (!info || assumed.parts.empty() || name.starts_with("std::")) return assumed;
  const std::vector<RecordLayout> layouts =
      info->layouts(name, assumed, text_of(origin.unit.GetFilename()), may_misplace);
  if (layouts.size() > 1) return std::nullopt;
  return layouts.empty() ? assumed : layouts.front();
}

std::optional<bool> is_char_signed(const Origin& origin) {
  const std::shared_ptr<DebugInfo> info = debug_info_of(origin.module);
  return info ? info->is_char_signed(text_of(origin.unit.GetFilename())) : std::nullopt;
}

}  // namespace tensorloupe::lldb_plugin
