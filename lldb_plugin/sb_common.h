#pragma once

#include <lldb/API/SBFileSpec.h>

#include <array>
#include <map>
#include <mutex>
#include <string>

namespace tensorloupe::lldb_plugin {

// The SB API gives null for "no text".
inline std::string text_of(const char* text) { return text == nullptr ? "" : text; }

// What the plugin keeps for each debugger or probe of the process. It is never destroyed, since it holds
// objects of LLDB, which is gone by then.
template <class Entry>
Entry& lasting(std::uint64_t id) {
  static std::mutex mutex;
  static auto& entries = *new std::map<std::uint64_t, Entry>();
  const std::scoped_lock lock(mutex);
  return entries[id];
}

inline std::string path_of(const lldb::SBFileSpec& file) {
  std::array<char, 4096> path{};
  if (file.IsValid()) file.GetPath(path.data(), path.size());
  return path.data();
}

}  // namespace tensorloupe::lldb_plugin
