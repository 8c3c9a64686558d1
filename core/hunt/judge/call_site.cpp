#include "core/hunt/judge/call_site.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/adapters/library.h"

namespace tensorloupe::hunt {

std::string SourceFrame::place() const {
  const std::string name = std::filesystem::path(file.empty() ? module : file).filename();
  if (name.empty()) return "generated code";
  return line ? fmt::format("{}:{}", name, *line) : name;
}

std::vector<SourceFrame> native_frames(const std::vector<StackFrame>& frames) {
  // Where headers are installed, and how glibc's debug info names its sources.
  constexpr auto kForeign = std::to_array({"/include/", "/usr/", "sysdeps/", "/src/conda/"});
  std::vector<SourceFrame> found;
  for (const StackFrame& frame : frames) {
    const std::string library = std::filesystem::path(frame.module).filename();
    const auto is_in = [&](std::string_view folder) { return frame.file.find(folder) != std::string::npos; };
    const bool is_foreign = frame.file.empty() || library.starts_with("libm.") ||
                            library.starts_with("libc.") || library.find("python") != std::string::npos ||
                            std::ranges::any_of(kForeign, is_in) ||
                            std::ranges::any_of(from_libraries<&Library::header_folders>(), is_in);
    found.push_back({frame.function, frame.file, frame.line == 0 ? std::nullopt : std::optional(frame.line),
                     frame.module, !is_foreign});
  }
  return found;
}

const SourceFrame* users_frame(const std::vector<SourceFrame>& frames) {
  const auto found = std::ranges::find_if(frames, &SourceFrame::is_users);
  return found != frames.end() ? &*found : frames.empty() ? nullptr : &frames.front();
}

}  // namespace tensorloupe::hunt
