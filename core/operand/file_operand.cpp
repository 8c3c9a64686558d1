#include "core/operand/file_operand.h"

#include <fmt/core.h>

#include "core/files/checkpoint_files.h"
#include "core/format/resolved_tensor.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

// A size that does not fit is the only sign of a wrong dtype that raw bytes can give.
TensorView shaped(const TensorView& flat, ViewOptions options, const TensorView* like, const Path& path) {
  if (!options.shape && like != nullptr) options.shape = like->shape();
  if (options.shape && !options.element_strides && std::ranges::count(*options.shape, -1) == 0) {
    const TensorView wanted = flat.with(flat.address(), axes_for(*options.shape, options, flat.dtype()));
    const std::int64_t spare = flat.element_count() - wanted.element_count();
    if (spare != 0 && (spare != 1 || flat.dtype().bits == 0)) {
      throw Error(
          ErrorKind::BadFile,
          fmt::format("as raw bytes, {} holds {}, not {}", path.string(), signature(flat), signature(wanted)),
          "check the dtype and the shape, or name its --format");
    }
  }
  return reinterpret(flat, options);
}

}  // namespace

Location location_of(const AccessPath& path) {
  const std::string_view typed = file_part(path.head->text).value_or(path.head->text);
  if (!typed.starts_with('"')) return location_to_read(typed);
  const std::size_t end = skip_group(typed, 0);
  return location_to_read(unquoted(typed.substr(0, end)) + std::string(typed.substr(end)));
}

bool is_whole_file(const Operand& operand) {
  const AccessPath& path = operand.path();
  if (path.source != AccessPath::Source::File || !path.subscripts.empty()) return false;
  const Location location = location_of(path);
  std::error_code ignored;
  return !location.entry && (!operand.has_formula() || std::filesystem::exists(location.path, ignored));
}

Tensor from_file(Traversal& walk, ReadOptions options, const TensorView* like, const OpenContext& context) {
  const Location location = location_of(walk.path);
  context.on_file(location.path);
  Job job = context.job();
  const TensorFile file = read_for_entry(location, options, job);
  const Entry& entry = file.entry(location.entry);
  walk.is_bare = file.format == &kRawFormat;
  const bool borrows =
      walk.is_bare && walk.options.dtype == nullptr && like != nullptr && !like->dtype().is_string();
  TensorView view = file.open(entry, borrows ? &like->dtype() : walk.options.dtype);
  if (walk.is_bare) view = shaped(view, std::exchange(walk.options, {}), like, location.path);
  walk.ends_in(std::string(file.format->name) + " file", false);
  return {.view = view, .note = file.note(entry)};
}

}  // namespace tensorloupe
