#pragma once

#include "core/cli/child.h"
#include "core/commands/arguments.h"

// The debuggers that are installed, and our extension for them.
namespace tensorloupe::cli {

// As it was started. `main` sets it.
std::string& own_name();

// Where the extension is, under the prefix of an installation.
const char* installed_folder();

// Where the files are that a debugger loads. Throws if they are not beside the program.
Path extension_folder();

// Neither debugger takes a comment after a command, so the line that loads us names a link with this name.
inline constexpr std::string_view kSetupMark = "added-by-tensorloupe-setup";

enum class DebuggerKind : std::uint8_t { Gdb, Lldb };

// The library for it. It is missing if that half was not built.
Path extension_library(DebuggerKind kind);
std::string load_command(DebuggerKind kind);

// As one word of an LLDB command.
std::string lldb_word(std::string_view text);

struct InstalledDebugger {
  DebuggerKind kind;
  Path path;

  bool is_gdb() const { return kind == DebuggerKind::Gdb; }

  // It reads no init file, runs the commands, and ends.
  ChildSetup batch(const std::vector<std::string>& commands) const;
};

// Those on PATH, each once, in the order in which we would choose them.
std::vector<InstalledDebugger> installed_debuggers();

inline constexpr Option kDebuggerOption{"debugger", "NAME",
                                        "gdb, lldb, or the path of one; by default GDB if it is there"};
InstalledDebugger choose_debugger(const Arguments& arguments);

}  // namespace tensorloupe::cli
