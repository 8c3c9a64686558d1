#include "core/cli/debuggers.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"

namespace tensorloupe::cli {
namespace {

namespace fs = std::filesystem;

// Of lldb-19, 19.
std::vector<std::int64_t> lldb_versions() {
  std::set<std::int64_t, std::greater<>> versions;
  for (const Path& folder : search_path()) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
      const std::string name = entry.path().filename();
      if (const auto version = name.starts_with("lldb-") ? parse_integer(name.substr(5)) : std::nullopt)
        versions.insert(*version);
    }
  }
  return {versions.begin(), versions.end()};
}

DebuggerKind kind_of(const Path& path) {
  return path.filename().string().find("lldb") != std::string::npos ? DebuggerKind::Lldb : DebuggerKind::Gdb;
}

}  // namespace

std::string& own_name() {
  static std::string name;
  return name;
}

Path extension_folder() {
  std::error_code ignored;
  const Path prefix =
      fs::canonical(find_program(own_name()).value_or(own_name()), ignored).parent_path().parent_path();
  for (const Path& folder : {prefix / installed_folder(), prefix}) {
    if (folder.is_absolute() && fs::exists(folder / "tensorloupe" / "py.typed", ignored)) return folder;
  }
  throw Error(ErrorKind::BadFile,
              fmt::format("its files are not in {}", (prefix / installed_folder()).string()),
              "keep the installation's folders together, or run scripts/build");
}

Path extension_library(DebuggerKind kind) {
  return extension_folder() /
         (kind == DebuggerKind::Gdb ? "libtensorloupe-gdb.so" : "libtensorloupe-lldb.so");
}

std::string lldb_word(std::string_view text) {
  std::string word = "\"";
  for (const char c : text) word.append(c == '"' || c == '\\' || c == '`' ? 1 : 0, '\\') += c;
  return word + "\"";
}

std::string load_command(DebuggerKind kind) {
  const std::string link = extension_folder() / kSetupMark;
  return kind == DebuggerKind::Gdb ? "source " + link + ".py" : "plugin load " + lldb_word(link + ".so");
}

// What is set for the user's Python could break the debugger's own.
ChildSetup InstalledDebugger::batch(const std::vector<std::string>& commands) const {
  ChildSetup setup{.words = {path, "--batch", is_gdb() ? "-nx" : "--no-lldbinit"},
                   .variables = {{"DEBUGINFOD_URLS", ""},
                                 {"SHELL", "/bin/sh"},
                                 {"PYTHONHOME", {}},
                                 {"PYTHONPATH", {}},
                                 {"LD_PRELOAD", {}}}};
  for (const std::string& command : commands)
    setup.words.insert(setup.words.end(), {is_gdb() ? "-ex" : "-o", command});
  return setup;
}

std::vector<InstalledDebugger> installed_debuggers() {
  std::vector<std::string> names{"gdb", "gdb-multiarch", "lldb"};
  for (const std::int64_t version : lldb_versions()) names.push_back(fmt::format("lldb-{}", version));
  names.emplace_back("cuda-gdb");
  std::vector<InstalledDebugger> found;
  std::set<Path> seen;
  for (const std::string& name : names) {
    std::error_code ignored;
    const std::optional<Path> path = find_program(name);
    if (path && seen.insert(fs::canonical(*path, ignored)).second) found.push_back({kind_of(name), *path});
  }
  return found;
}

InstalledDebugger choose_debugger(const Arguments& arguments) {
  const std::string wanted = arguments.value(kDebuggerOption.name).value_or("");
  std::vector<InstalledDebugger> found;
  if (wanted.empty() || wanted == "gdb" || wanted == "lldb") {
    found = installed_debuggers();
    std::erase_if(
        found, [&](const InstalledDebugger& one) { return !wanted.empty() && one.kind != kind_of(wanted); });
  } else if (Path(wanted).filename().string().find("gdb") == std::string::npos &&
             kind_of(wanted) != DebuggerKind::Lldb) {
    throw Error(ErrorKind::Usage, fmt::format("--debugger cannot be '{}'", wanted), "give gdb or lldb");
  } else if (const std::optional<Path> path = find_program(wanted)) {
    found.push_back({kind_of(wanted), *path});
  }
  if (found.empty()) {
    throw Error(ErrorKind::Unsupported,
                wanted.empty() ? "this needs a debugger, and neither gdb nor lldb is on PATH"
                               : "cannot find " + wanted,
                "install one, as with apt install gdb");
  }
  for (const InstalledDebugger& debugger : found) {
    if (std::error_code ignored; fs::exists(extension_library(debugger.kind), ignored)) return debugger;
  }
  throw Error(ErrorKind::Unsupported, "this build has no half for " + found.front().path.string(),
              "run scripts/build gdb lldb");
}

}  // namespace tensorloupe::cli
