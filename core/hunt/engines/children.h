#pragma once

#include "core/io/file.h"

// Which other programs could hold a bad value. Breakpoints do not follow a process's children, and so count
// those.
namespace tensorloupe::hunt {

inline constexpr const char* kChildNotFollowed =
    "a child process is not followed by breakpoints; the agent of `tensorloupe hunt --` follows it";
inline constexpr const char* kUnknownProgram =
    "the program has no library whose operations are known; --fast works on any code";

// One in the system's own folders that links no runtime with which tensors are computed, such as uname or sh.
bool is_system_tool(const Path& program);

// Whether a system tool of that name runs programs or scripts that it is given.
bool runs_others(std::string_view name);

// Those of them that have a server or another machine do so.
bool runs_others_elsewhere(std::string_view name);

// Those that fork to do so. A debugger follows an exec by itself.
bool forks_others(std::string_view name);

// One that holds no tensor itself: a system tool, a launcher or a compiler.
bool is_helper(const Path& program);

// For a program that is about to be started with these arguments. Absent if it cannot hold a bad value, and
// otherwise a name for it.
std::optional<std::string> work_in_command(const std::string& program, const std::vector<std::string>& words);

// The same for a local child that has just been made, whose parent is stopped. It waits a moment to see
// whether that becomes another program. A child of vfork may do nothing else.
std::optional<std::string> work_in_child(std::int64_t pid, bool is_vfork);

}  // namespace tensorloupe::hunt
