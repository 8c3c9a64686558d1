#include "core/checkpoint/collection.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/checkpoint/listing.h"
#include "core/checkpoint/names.h"
#include "core/files/checkpoint_files.h"
#include "core/trace/comparison.h"

namespace tensorloupe::checkpoint {
namespace {

// The folder, if the path is a trace's or that of its list of events.
std::optional<Path> trace_folder(const Path& path) {
  std::error_code ignored;
  if (path.filename() == kEventsFileName && std::filesystem::exists(path, ignored))
    return absolute_path(path.string()).parent_path();
  return std::filesystem::exists(path / kEventsFileName, ignored) ? std::optional(path) : std::nullopt;
}

// The length of the "003_" in "003_mlp". It is the whole of "003", and 0 if there is none.
std::size_t counter_length(std::string_view name) {
  const std::size_t end = std::min(name.find_first_of("_- "), name.size());
  return is_number(name.substr(0, end)) ? std::min(end + 1, name.size()) : 0;
}

// Its own name, or else its operation and where that ran. Empty if it has neither.
std::string title_of(const TraceEvent& event) {
  const EventPlace& place = event.place;
  if (event.own_name || !event.op) return event.own_name.value_or("");
  const std::string module = place.module.value_or("");
  return fmt::format("{}{}{}{}{}", *event.op, module.empty() ? "" : " in ", module,
                     place.line.empty() ? "" : " at ", place.line);
}

}  // namespace

TensorFile read_values(const Path& path, ReadOptions options, Job& job) {
  const std::optional<Path> folder = trace_folder(path);
  if (!folder) return read_checkpoint(path, options, job);
  const Trace trace(*folder, std::nullopt, job);
  Unchecked unchecked;
  bool has_values = false;
  std::map<std::string, std::string> titles;
  for (std::int64_t position = 0; position < trace.size(); ++position) {
    job.checkpoint(0);
    const TraceEvent event = trace.at(position);
    std::error_code ignored;
    has_values = has_values || event.values;
    if (event.values) titles[event.values->stem()] = title_of(event);
    if (event.values && std::filesystem::exists(*event.values, ignored)) continue;
    unchecked.add(
        event.values ? "the file of its values is gone" : event.error.value_or("it has only statistics"),
        event.label);
  }
  if (!has_values)
    throw Error(ErrorKind::BadFile, folder->string() + " is a trace without values",
                "record it with --values");
  TensorFile file = read_checkpoint(*folder, options, job);
  file.unchecked.add(unchecked);
  for (Entry& entry : file.entries) {
    if (const auto found = titles.find(entry.name); found != titles.end()) entry.note = found->second;
  }
  return file;
}

bool is_collection(const Path& path, ReadOptions options, Job& job) {
  if (trace_folder(path) || names_several_files(path)) return true;
  const std::vector<const Format*> by_name = formats_of(path);
  if (options.format == nullptr && by_name.size() == 1) {
    const Format* const only = by_name.front();
    if (only->is_archive && only->write != nullptr) return true;
    if (only == &kCsvFormat || only == &kTextFormat || only == &kMatrixMarketFormat) return false;
  }
  const TensorFile file = read_checkpoint(path, {options.format, true}, job);
  return file.entries.size() != 1 || !file.entries.front().name.empty();
}

Collection::Collection(const Path& path, ReadOptions options, Job& job) : path_(path) {
  if (const std::optional<Path> folder = trace_folder(path)) {
    name_events(trace_.emplace(*folder, std::nullopt, job), job);
    return;
  }
  const std::vector<Entry>& entries = file_.emplace(read_checkpoint(path, options, job)).entries;
  if (entries.empty())
    throw Error(ErrorKind::BadFile, path.string() + " holds no tensor", "save a dict of tensors");
  is_counted_ =
      std::ranges::all_of(entries, [](const Entry& entry) { return counter_length(entry.name) != 0; });
  has_names_ = !std::ranges::all_of(entries, is_number, &Entry::name);
}

void Collection::name_events(const Trace& trace, Job& job) {
  std::map<std::string, std::int64_t> counts;
  job.begin_pass(trace.size());
  for (std::int64_t position = 0; position < trace.size(); ++position) {
    job.checkpoint(1);
    const TraceEvent event = trace.at(position);
    const EventPlace& place = event.place;
    has_names_ = has_names_ || event.own_name;
    std::string name = event.own_name.value_or(
        event.op
            ? fmt::format("{} {}{}{}", place.hit, *event.op, place.line.empty() ? "" : " at ", place.line)
            : fmt::format("hit {}{}{}", place.hit, place.site.empty() ? "" : " of ", place.site));
    if (const std::int64_t count = ++counts[name]; count > 1) name += fmt::format("#{}", count);
    names_.push_back(std::move(name));
  }
}

Unchecked Collection::unchecked() const {
  Unchecked all;
  if (!file_) return all;
  for (const Unchecked::Group& group : file_->unchecked.groups()) {
    const std::string reason = fmt::format("{}: {}", path_.string(), group.reason);
    for (const std::string& name : group.names) all.add(reason, name);
    all.add(reason, "", group.count - std::ssize(group.names));
  }
  return all;
}

std::string_view Collection::key(std::size_t position) const {
  return std::string_view(name(position))
      .substr(is_counted_ && has_names_ ? counter_length(name(position)) : 0);
}

std::vector<std::size_t> Collection::order() const {
  if (is_counted_ || !has_recorded_order())
    return model_order(size(), [&](std::size_t i) { return std::string_view(name(i)); });
  std::vector<std::size_t> positions(size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

Collection::Item Collection::open(std::size_t position, Job& job) const {
  if (file_) return {open_entry(*file_, file_->entries[position], name(position))};
  const TraceEvent event = trace()->at(static_cast<std::int64_t>(position));
  if (event.error)
    throw Error(ErrorKind::BadFile, event.label + " holds no tensor: " + *event.error, "record it again");
  Item item{.fingerprint = event.fingerprint, .event = event};
  if (event.values) {
    item.values = open_values(event, job);
    item.values->expression = name(position);
  }
  return item;
}

}  // namespace tensorloupe::checkpoint
