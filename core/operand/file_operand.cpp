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

Location location_of(std::string_view head) {
  const std::string_view typed = file_part(head).value_or(head);
  if (!typed.starts_with('"')) return location_to_read(typed);
  const std::size_t end = skip_group(typed, 0);
  return location_to_read(unquoted(typed.substr(0, end)) + std::string(typed.substr(end)));
}

bool is_whole_file(const Operand& operand) {
  const Expression& tree = operand.tree();
  if (tree.source != Expression::Source::File || !tree.subscripts.empty()) return false;
  const Location location = location_of(tree.head);
  std::error_code ignored;
  return !location.entry && (operand.formula() == nullptr || std::filesystem::exists(location.path, ignored));
}

FileTensor open_file_operand(std::string_view head, const Format* format, const ViewOptions& options,
                             const TensorView* like, Job& job) {
  const Location location = location_of(head);
  const TensorFile file = read_for_entry(location, format, job);
  const Entry& entry = file.entry(location.entry);
  const bool is_raw = file.format == &kRawFormat;
  const bool borrows = is_raw && options.dtype == nullptr && like != nullptr && !like->dtype().is_string();
  const TensorView view = file.open(entry, borrows ? &like->dtype() : options.dtype);
  return {{.view = is_raw ? shaped(view, options, like, location.path) : view, .note = entry.note},
          std::string(file.format->name) + " file",
          is_raw};
}

}  // namespace tensorloupe
