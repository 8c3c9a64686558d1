#include "core/hunt/whereabouts.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/base/text.h"

namespace tensorloupe::hunt {

std::string SourceFrame::place() const {
  const std::string name = std::filesystem::path(file.empty() ? module : file).filename();
  if (name.empty()) return "generated code";
  return line ? fmt::format("{}:{}", name, *line) : name;
}

std::vector<StackFrame> backtrace_of(std::int64_t thread, Debugger& debugger) {
  std::vector<StackFrame> frames = debugger.process()->backtrace(thread, kLongestBacktrace);
  for (StackFrame& frame : frames) frame.function = without_parameters(frame.function);
  return frames;
}

bool is_in(const StackFrame& frame, std::initializer_list<std::string_view> libraries) {
  const std::string name = std::filesystem::path(frame.module).filename();
  return std::ranges::any_of(libraries, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

std::vector<SourceFrame> python_frames(const Scope& scope, std::int64_t thread) {
  std::vector<SourceFrame> frames;
  attempt([&] {
    for (const python::Frame& frame : python::frames_of(scope, python::release_of(scope), thread))
      frames.push_back({frame.function(), frame.file(), frame.line(), "", frame.is_users()});
  });
  return frames;
}

std::vector<SourceFrame> native_frames(const std::vector<StackFrame>& frames) {
  // Where headers are installed, and how glibc's debug info names its sources.
  constexpr auto kForeign = std::to_array({"/include/", "/usr/", "sysdeps/", "/src/conda/", "/Eigen/"});
  std::vector<SourceFrame> found;
  for (const StackFrame& frame : frames) {
    const std::string library = std::filesystem::path(frame.module).filename();
    const bool is_foreign = frame.file.empty() || library.starts_with("libm.") ||
                            library.starts_with("libc.") || library.find("python") != std::string::npos ||
                            std::ranges::any_of(kForeign, [&](const char* mark) {
                              return frame.file.find(mark) != std::string::npos;
                            });
    found.push_back({frame.function, frame.file, frame.line == 0 ? std::nullopt : std::optional(frame.line),
                     frame.module, !is_foreign});
  }
  return found;
}

const SourceFrame* users_frame(const std::vector<SourceFrame>& frames) {
  const auto found = std::ranges::find_if(frames, &SourceFrame::is_users);
  return found != frames.end() ? &*found : frames.empty() ? nullptr : &frames.front();
}

std::vector<python::Holder> python_holders(const Scope& scope, std::int64_t thread,
                                           const std::vector<Range>& ranges) {
  std::vector<python::Holder> holders(ranges.size());
  attempt([&] {
    const python::Release release = python::release_of(scope);
    holders = python::find_holders(python::frames_of(scope, release, thread), release, ranges);
  });
  return holders;
}

std::optional<std::int64_t> rank_in(Memory& memory, Address environment) {
  constexpr std::int64_t kMostVariables = 1 << 12;
  std::map<std::string, std::optional<std::int64_t>> numbers;
  attempt([&] {
    const Address list = memory.read_pointer(environment);
    for (std::int64_t i = 0; i < kMostVariables && !memory.read_pointer(list + (8 * i)).is_null(); ++i) {
      const std::string entry = memory.read_text(memory.read_pointer(list + (8 * i)), 64);
      const std::size_t equals = entry.find('=');
      numbers.emplace(entry.substr(0, equals), parse_integer(entry.substr(equals + 1)));
    }
  });
  for (const auto& [name, size] : kRankVariables) {
    if (numbers[name]) return numbers[name];
  }
  return std::nullopt;
}

}  // namespace tensorloupe::hunt
