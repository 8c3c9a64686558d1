#include "core/trace/reader.h"

#include <fmt/core.h>
#include <map>
#include <utility>
#include "core/base/text.h"
#include "core/io/cursor.h"

namespace tensorloupe {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMaxLineBytes = 1 << 16;
constexpr std::uint64_t kMaxRecords = 1 << 22;

}  // namespace

Trace::Trace(Path folder, const std::optional<std::string>& site, Job& job) : folder_(std::move(folder)) {
  std::error_code ignored;
  if (fs::exists(folder_ / kEventsFileName, ignored)) {
    index_lines(folder_ / kEventsFileName, site, job);
  } else {
    list_files();
  }
  if (size() == 0) {
    throw Error(ErrorKind::BadFile,
                fmt::format("{} has no records, and no numbered .npy files", folder_.string()),
                "record a good run first, with --to");
  }
}

// A last line without its newline was cut short by a crash, and does not count.
void Trace::index_lines(const Path& path, const std::optional<std::string>& site, Job& job) {
  const Bytes file = open_file(path);
  job.begin_pass(file.size());
  Cursor cursor(file, job);
  std::string line;
  std::optional<std::int64_t> run;
  std::vector<Bytes> of_first_probe;
  for (std::int64_t number = 1; !cursor.is_at_end();) {
    try {
      line += static_cast<char>(cursor.byte());
      at_most(kMaxLineBytes, line.size(), "bytes in a line");
      if (line.back() != '\n') continue;
      if (!trim(line).empty()) {
        const EventPlace place = parse_event(line).place;
        if (std::exchange(run, place.run) != place.run) lines_ = of_first_probe = {};
        const Bytes bytes = file.part(cursor.position() - line.size(), line.size());
        if (!site || place.site == site) {
          lines_.push_back(bytes);
        } else if (place.site.empty()) {
          of_first_probe.push_back(bytes);
        }
        at_most(kMaxRecords, lines_.size() + of_first_probe.size(), "records");
      }
    } catch (const Error& error) {
      throw error.within(fmt::format("{}, line {}", path.string(), number));
    }
    line.clear();
    ++number;
  }
  if (lines_.empty()) lines_ = std::move(of_first_probe);
}

// A name may have several numbers, as 007_layer2.npy has. The first that no two files share is the one.
void Trace::list_files() {
  std::error_code failure;
  std::vector<std::pair<Path, std::vector<std::int64_t>>> named;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, failure)) {
    const std::string name = entry.path().filename().string();
    if (name.ends_with(".npy") && !name.starts_with('.') && !numbers_in(name).empty())
      named.emplace_back(entry.path(), numbers_in(name));
  }
  if (failure) throw file_error("open the folder", folder_, failure.value());

  std::map<std::int64_t, Path> ordered;
  for (std::size_t place = 0; ordered.size() != named.size(); ++place) {
    ordered.clear();
    for (const auto& [path, numbers] : named) {
      if (place >= numbers.size()) {
        throw Error(ErrorKind::BadFile,
                    fmt::format("the numbers of the .npy files in {} give no order", folder_.string()),
                    "give each file a number of its own");
      }
      ordered.emplace(numbers[place], path);
    }
  }
  for (const auto& [number, path] : ordered) {
    if (doubt_.empty() && number - ordered.begin()->first != std::ssize(files_))
      doubt_ = fmt::format("the numbers have a gap before {}, and each hit takes the next file",
                           path.filename().string());
    files_.push_back(path);
  }
}

void Trace::refuse_to_overwrite(const Path& folder) const {
  if (std::error_code ignored; fs::equivalent(folder, folder_, ignored))
    throw Error(ErrorKind::Usage, "--to would overwrite the reference", "give another folder");
}

TraceEvent Trace::at(std::int64_t position) const {
  if (lines_.empty()) return {.label = shown_path(files_.at(position)), .values = files_.at(position)};
  TraceEvent event = parse_event(lines_.at(position).text());
  if (event.values) event.values = folder_ / *event.values;
  event.label = event.values ? shown_path(*event.values)
                             : fmt::format("record {} of {}", position + 1, shown_path(folder_));
  return event;
}

}  // namespace tensorloupe
