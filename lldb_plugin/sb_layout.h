#pragma once

#include <functional>

#include "core/target/debug_info.h"
#include "lldb_plugin/sb_type.h"

// What LLDB gets wrong about a type, and the module's DWARF has right:
//   - LLDB 19 lays a class out by itself if it has met a declaration of it before the definition. That
//     misplaces what follows a base without debug info, `alignas` or `[[no_unique_address]]`, or is packed.
//   - Every LLDB ignores `scalar_storage_order`, and takes the sign of `char` from the architecture.
namespace tensorloupe::lldb_plugin {

// Null if it cannot be read.
std::shared_ptr<DebugInfo> debug_info_of(const lldb::SBModule& module);

// In the order of a RecordLayout's parts.
void for_each_part(lldb::SBType record, const std::function<void(lldb::SBTypeMember&, bool is_base)>& visit);

// Absent if there is reason to doubt LLDB's, and nothing to put in its place.
std::optional<RecordLayout> true_layout(lldb::SBType record, const Origin& origin);

std::optional<bool> is_char_signed(const Origin& origin);

}  // namespace tensorloupe::lldb_plugin
