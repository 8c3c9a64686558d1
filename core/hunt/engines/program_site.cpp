#include "core/hunt/engines/program_site.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>

#include "core/base/text.h"
#include "core/cpython/holders.h"
#include "core/syntax/glob.h"

namespace tensorloupe::hunt {
namespace {

// An index of the operation's tensor must not be taken for one of the variable's.
std::string name_in(const python::Holder& holder, const OpenedTensor& opened) {
  if (holder.path.empty() || !opened.tensor) return holder.path;
  const Axes& axes = opened.tensor->view.axes();
  const bool is_copy = opened.source.overwritten.has_value();
  if (is_copy ? shape_of(axes) == shape_of(holder.axes) : axes == holder.axes) return holder.path;
  const bool is_transposed = std::ranges::equal(axes, std::views::reverse(holder.axes));
  return is_transposed && !is_copy ? holder.path + ".T" : "a view of " + holder.path;
}

}  // namespace

bool is_in(const StackFrame& frame, std::initializer_list<std::string_view> libraries) {
  const std::string name = std::filesystem::path(frame.module).filename();
  return std::ranges::any_of(libraries, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

std::vector<SourceFrame> ProgramSite::python_frames() const {
  std::vector<SourceFrame> frames;
  attempt([&] {
    for (const python::Frame& frame : python::frames_of(scope, python::release_of(scope), thread)) {
      const std::string file = frame.file();
      const auto matches = [&](const std::string& glob) { return matches_glob(glob, file); };
      frames.push_back(
          {frame.function(), file, frame.line(), "",
           frame.is_users() && std::ranges::none_of(from_libraries<&Library::generated_scripts>(), matches)});
    }
  });
  return frames;
}

std::vector<std::string> ProgramSite::variable_names(const std::vector<const OpenedTensor*>& tensors) const {
  const std::vector<Range> ranges =
      mapped(tensors, [](const OpenedTensor* tensor) { return tensor->stored_range().value_or(Range{}); });
  std::vector<std::string> names;
  attempt([&] {
    const python::Release release = python::release_of(scope);
    for (const python::Holder& holder :
         python::find_holders(python::frames_of(scope, release, thread), release, ranges))
      names.push_back(name_in(holder, *tensors[names.size()]));
  });
  names.resize(tensors.size());
  return names;
}

std::optional<std::int64_t> ProgramSite::rank() const {
  constexpr std::int64_t kMostVariables = 1 << 12;
  std::map<std::string, std::optional<std::int64_t>> numbers;
  Memory& memory = *scope.memory;
  attempt([&] {
    if (!environment_) return;
    const Address list = memory.read_pointer(*environment_);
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
