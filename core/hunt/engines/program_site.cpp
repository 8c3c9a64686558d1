#include "core/hunt/engines/program_site.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>

#include "core/base/text.h"
#include "core/cpython/holders.h"
#include "core/tensor/layout.h"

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
  carefully([&] {
    const std::vector<python::Frame> stack = python::frames_of(scope, python::release_of(scope), thread);
    for (const python::Frame& frame : stack) frames.push_back(source_frame(frame, stack));
  });
  return frames;
}

std::vector<std::string> ProgramSite::variable_names(const std::vector<const OpenedTensor*>& tensors) const {
  const std::vector<Range> ranges =
      mapped(tensors, [](const OpenedTensor* tensor) { return tensor->stored_range().value_or(Range{}); });
  std::vector<std::string> names;
  carefully([&] {
    const python::Release release = python::release_of(scope);
    std::vector<python::Frame> frames = python::frames_of(scope, release, thread);
    std::erase_if(frames, [](const python::Frame& frame) { return !frame.is_users(); });
    for (const python::Holder& holder : python::find_holders(frames, release, ranges))
      names.push_back(name_in(holder, *tensors[names.size()]));
  });
  names.resize(tensors.size());
  return names;
}

// An operation may get a batch with its first axes joined, so the variable that holds it has the true shape.
std::optional<Sample> ProgramSite::sample_at(const TensorView& batch, std::int64_t element) const {
  std::optional<Sample> sample;
  if (batch.encoding() != Encoding::Plain || !batch.memory()->has_program_addresses()) return sample;
  carefully([&] {
    const python::Release release = python::release_of(scope);
    const python::Holder holder =
        python::find_holders(python::frames_of(scope, release, thread), release, {batch.extent()}).front();
    if (holder.axes.size() < 2) return;
    const std::int64_t stride = holder.axes.front().byte_stride;
    const auto row_from = [&](Address start) {
      return static_cast<std::int64_t>(address_of(batch, element).value - start.value) / stride;
    };
    if (stride > 0 && stride == std::ranges::max(holder.axes, {}, &Axis::byte_stride).byte_stride &&
        batch.extent().size >= stride)
      sample = {row_from(batch.extent().begin), holder.path, row_from(holder.address)};
  });
  return sample;
}

std::string ProgramSite::variable(const std::string& name) const {
  constexpr std::int64_t kMostVariables = 1 << 12;
  constexpr std::int64_t kLongestEntry = 512;
  if (variables_) return (*variables_)[name];
  std::map<std::string, std::string>& all = variables_.emplace();
  Memory& memory = *scope.memory;
  carefully([&] {
    if (!environment_) return;
    const Address list = memory.read_pointer(*environment_);
    for (std::int64_t i = 0; i < kMostVariables && !memory.read_pointer(list + (8 * i)).is_null(); ++i) {
      const std::string entry = memory.read_text(memory.read_pointer(list + (8 * i)), kLongestEntry);
      const std::size_t equals = entry.find('=');
      all.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
  });
  return all[name];
}

std::optional<std::int64_t> ProgramSite::rank() const {
  for (const auto& [name, size] : kRankVariables) {
    if (const auto number = parse_integer(variable(name))) return number;
  }
  return std::nullopt;
}

// It ends in the stage, as in " (call)".
std::string ProgramSite::test_case() const {
  const std::string text = variable("PYTEST_CURRENT_TEST");
  return text.substr(0, text.rfind(" (call)"));
}

Progress ProgramSite::progress() const {
  for (const auto& finder : finders_.all()) {
    if (const Progress found = finder->progress(thread); found.step) return found;
  }
  return {};
}

ModelLocation ProgramSite::location() const {
  ModelLocation found;
  for (const auto& finder : finders_.all()) {
    if (!found.module && !found.is_backward) carefully([&] { found = finder->locate(scope, thread); });
  }
  return found;
}

History ProgramSite::history() const {
  History found;
  for (const auto& finder : finders_.all()) {
    if (found.series.empty()) carefully([&] { found = finder->history(scope); });
  }
  return found;
}

void ProgramSite::note_output(Address object, double largest) const {
  for (const auto& finder : finders_.all())
    attempt([&] { finder->note_output(scope, thread, object, largest); });
}

}  // namespace tensorloupe::hunt
