#include "core/hunt/judge/call_site.h"

#include <algorithm>
#include <filesystem>

#include "core/adapters/library.h"

namespace tensorloupe::hunt {

std::vector<SourceFrame> native_frames(const std::vector<StackFrame>& frames) {
  // Where headers are installed, and how glibc's debug info names its sources.
  constexpr auto kForeign = std::to_array({"/include/", "/usr/", "sysdeps/", "/src/conda/"});
  std::vector<SourceFrame> found;
  for (const StackFrame& frame : frames) {
    const std::string library = std::filesystem::path(frame.module).filename();
    const auto is_in = [&](std::string_view folder) { return frame.file.find(folder) != std::string::npos; };
    const auto is_binding = [&](std::string_view start) {
      return frame.function.find(start) != std::string::npos;
    };
    if (std::ranges::any_of(from_libraries<&Library::binding_functions>(), is_binding)) continue;
    const bool is_foreign = frame.file.empty() || library.starts_with("libm.") ||
                            library.starts_with("libc.") || library.find("python") != std::string::npos ||
                            std::ranges::any_of(kForeign, is_in) ||
                            std::ranges::any_of(from_libraries<&Library::header_folders>(), is_in);
    found.push_back({frame.function, frame.file, frame.line == 0 ? std::nullopt : std::optional(frame.line),
                     frame.module, !is_foreign});
  }
  return found;
}

}  // namespace tensorloupe::hunt
