#include "core/files/file_formats.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/library.h"
#include "core/base/text.h"
#include "core/dtype/encode.h"

namespace tensorloupe {
namespace {

const Format& detected(const Path& path, const Bytes& file, Job& job) {
  const std::vector<const Format*> by_name = formats_of(path);
  if (by_name.size() == 1 && by_name.front() != &kRawFormat) return *by_name.front();
  for (const Format* format : all_formats()) {
    const bool is_candidate = !format->needs_extension || std::ranges::count(by_name, format) != 0;
    if (is_candidate && format->recognizes != nullptr && format->recognizes(file, job)) return *format;
  }
  return by_name.empty() ? kRawFormat : *by_name.front();
}

std::string listing(const std::vector<Entry>& entries) {
  constexpr std::size_t kMost = 64;
  std::vector<std::string> names;
  for (const Entry& entry : std::span(entries).first(std::min(entries.size(), kMost)))
    names.push_back(entry.name);
  if (entries.size() > kMost) names.push_back(fmt::format("and {} more", entries.size() - kMost));
  return join(names, ", ");
}

std::string reading(const TensorFile& file, const Entry& entry) {
  return fmt::format("cannot read {}{}{} as {}", file.path.string(), entry.name.empty() ? "" : "#",
                     entry.name, file.format->name);
}

// What `work` returns. Its errors get the text of `context` in front.
template <class Context, class Work>
auto blaming(const Context& context, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.within(context());
  }
}

}  // namespace

std::span<const Format* const> all_formats() {
  static const std::vector<const Format*> all = [] {
    std::vector<const Format*> formats = from_libraries<&Library::formats>();
    formats.insert(formats.end(), {&kNpyFormat, &kNpzFormat, &kSafetensorsFormat, &kRawFormat, &kCsvFormat,
                                   &kTextFormat, &kMatrixMarketFormat});
    std::ranges::sort(formats, {}, &Format::rank);
    return formats;
  }();
  return all;
}

std::string format_names(bool must_write) {
  std::vector<std::string> names;
  for (const Format* format : all_formats()) {
    if (!must_write || format->write != nullptr) names.emplace_back(format->name);
  }
  return join(names, ", ");
}

std::vector<const Format*> formats_of(const Path& path) {
  const std::string extension = lowercase(path.extension().string());
  std::vector<const Format*> found;
  for (const Format* format : all_formats()) {
    if (!extension.empty() && std::ranges::count(format->extensions, extension) != 0) found.push_back(format);
  }
  return found;
}

const Format& format_named(std::string_view name) {
  const std::string wanted = lowercase(name);
  for (const Format* format : all_formats()) {
    if (format->name == wanted || (!name.empty() && std::ranges::count(format->aliases, wanted) != 0))
      return *format;
  }
  throw Error(ErrorKind::Usage, fmt::format("unknown format '{}'", name),
              "use one of " + format_names(false));
}

const Entry& TensorFile::entry(const std::optional<std::string>& name) const {
  const std::string file = path.string();
  if (entries.empty())
    throw Error(ErrorKind::BadFile, file + " holds no tensor", "save a tensor, or a dict of them");
  if (!name) {
    if (whole) return *whole;
    if (entries.size() == 1) return entries.front();
    throw Error(ErrorKind::Usage,
                fmt::format("{} has {} entries: {}", file, entries.size(), listing(entries)),
                fmt::format("pick one, as in file:{}#{}", file, entries.front().name));
  }
  const auto matches = std::ranges::count(entries, *name, &Entry::name);
  if (matches == 1) return *std::ranges::find(entries, *name, &Entry::name);
  if (matches > 1) {
    throw Error(ErrorKind::BadFile, fmt::format("{} has {} entries named '{}'", file, matches, *name),
                "save them under different names");
  }
  const bool has_names = !entries.front().name.empty();
  const bool has_parts = std::ranges::any_of(entries, &Entry::has_parts);
  throw Error(ErrorKind::Usage, fmt::format("{} has no entry '{}'", file, *name),
              has_names ? (has_parts ? "--raw gives the parts of a quantized weight; it has " : "it has ") +
                              listing(entries)
                        : "it holds one tensor, so leave that out");
}

TensorView TensorFile::open(const Entry& entry, const Dtype* given) const {
  if (other_format && given == nullptr) throw Error(*other_format);
  return blaming([&] { return reading(*this, entry); }, [&] { return entry.open(given); });
}

Outline TensorFile::outline(const Entry& entry) const {
  return blaming([&] { return reading(*this, entry); },
                 [&] { return entry.outline ? entry.outline() : Outline::of(entry.open(nullptr)); });
}

std::string TensorFile::note(const Entry& entry) const {
  return entry.has_parts ? fmt::format("dequantized from {}; --raw gives its parts", outline(entry).scheme)
                         : entry.note;
}

std::string TensorFile::own_cause(const Entry& entry, const Error& error) const {
  const std::string context = reading(*this, entry) + ": ";
  return error.cause().substr(error.cause().starts_with(context) ? context.size() : 0);
}

TensorFile read_tensor_file(const Path& path, const Format* format, Job& job) {
  const Bytes file = open_file(path);
  if (file.size() == 0)
    throw Error(ErrorKind::BadFile, path.string() + " is empty", "check that it was written to its end");
  if (format == nullptr && file.starts_with("version https://git-lfs")) {
    throw Error(ErrorKind::BadFile, path.string() + " is only a Git LFS pointer",
                "fetch the file itself, with git lfs pull");
  }
  job.begin_pass(file.size());
  const std::optional<Error> other = format == nullptr ? other_format_error(path, file) : std::nullopt;
  if (format == nullptr) format = &detected(path, file, job);
  TensorFile read{{}, path, format, {path}};
  try {
    static_cast<FileContents&>(read) = format->list(file, job);
    for (const auto recognize : from_libraries<&Library::file_layouts>()) recognize(*format, file, read, job);
  } catch (const Error& error) {
    throw other.value_or(error.within(fmt::format("cannot read {} as {}", path.string(), format->name)));
  }
  // Raw bytes may look like another format by chance, so a dtype still opens them.
  if (format == &kRawFormat) read.other_format = other;
  return read;
}

Location location_to_read(std::string_view typed) {
  std::error_code ignored;
  const auto is_file = [&](std::string_view text) {
    return !text.empty() && std::filesystem::is_regular_file(expanded_path(text), ignored);
  };
  const bool is_folder = !typed.empty() && std::filesystem::is_directory(expanded_path(typed), ignored);
  std::size_t mark = is_folder || is_file(typed) ? std::string_view::npos : typed.rfind('#');
  for (std::size_t at = mark; at != std::string_view::npos && at != 0; at = typed.rfind('#', at - 1)) {
    if (is_file(typed.substr(0, at))) mark = at;
  }
  if (mark == std::string_view::npos) return {expanded_path(typed)};
  return {expanded_path(typed.substr(0, mark)), std::string(typed.substr(mark + 1))};
}

Destination location_to_write(std::string_view typed, const Format* format) {
  Location location{expanded_path(typed)};
  for (std::size_t at = typed.find('#', 1); at != std::string_view::npos && !location.entry;
       at = typed.find('#', at + 1)) {
    const Path path = expanded_path(typed.substr(0, at));
    const bool is_in_last_part = typed.find('/', at) == std::string_view::npos;
    if (!formats_of(path).empty() || (format != nullptr && format->is_archive && is_in_last_part))
      location = {path, std::string(typed.substr(at + 1))};
  }
  if (format == nullptr) {
    const std::vector<const Format*> by_name = formats_of(location.path);
    if (by_name.empty()) {
      throw Error(ErrorKind::Usage,
                  fmt::format("the extension of {} names no format", location.path.string()),
                  "use .npy, or give --format with one of " + format_names(true));
    }
    format = by_name.front();
  }
  if (format->write == nullptr) {
    throw Error(ErrorKind::Usage, fmt::format("{} is only read, not written", format->name),
                "use one of " + format_names(true));
  }
  if (location.entry && (!format->is_archive || location.entry->empty())) {
    throw Error(ErrorKind::Usage,
                format->is_archive ? "no name follows the #" : fmt::format("{} has no entries", format->name),
                "leave out #" + *location.entry);
  }
  return {location, format};
}

void Destination::check_compression(bool is_wanted) const {
  if (is_wanted && format != &kNpzFormat)
    throw Error(ErrorKind::Usage, fmt::format("{} has no compression", format->name), "save it as .npz");
}

const Dtype& dtype_to_save(const Format& format, const Dtype& dtype, const Shape& shape) {
  for (const Dtype* candidate = &dtype; candidate != nullptr; candidate = wider_dtype(*candidate)) {
    if (candidate->block == nullptr && format.has(*candidate, shape)) return *candidate;
  }
  throw Error(ErrorKind::Usage, fmt::format("{} has no dtype that can hold {}", format.name, dtype.name),
              "save it as .npy");
}

}  // namespace tensorloupe
