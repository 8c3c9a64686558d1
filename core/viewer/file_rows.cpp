#include "core/viewer/file_rows.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/files/checkpoint_files.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe::viewer {
namespace {

using checkpoint::EntryDiff;
using checkpoint::Pairs;

constexpr std::size_t kMostRows = 200'000;
constexpr std::string_view kReferencePrefix = "the reference of ";

std::string reference_key(const std::string& key) { return std::string(kReferencePrefix) + key; }

Health health_in(const Fingerprint& fingerprint) {
  const std::map<std::string, double> numbers(fingerprint.numbers.begin(), fingerprint.numbers.end());
  const auto count = [&](const char* key) {
    return numbers.contains(key) ? static_cast<std::int64_t>(std::clamp(numbers.at(key), 0.0, 0x1p60)) : 0;
  };
  Health health{count("nan"), count("posinf") + count("neginf")};
  if (numbers.contains("min") && numbers.contains("max"))
    health.range = {numbers.at("min"), numbers.at("max")};
  return health;
}

}  // namespace

std::set<Path> FileRows::Choice::paths() const { return {source.path, reference.value_or(source.path)}; }

std::string FileRows::Choice::title() const {
  return shown_path(source.path) + (reference ? " against " + shown_path(*reference) : "");
}

FileRows::FileRows(Choice choice)
    : choice_(std::move(choice)),
      prefix_(printable("file:" + shown_path(choice_.source.path) + "#")),
      states_(states_of(with_inner_files(choice_.paths()))),
      tensors_(choice_.source.path, choice_.source.options, listing_job_) {
  std::multimap<std::size_t, const Pairs::Pair*> partners;
  if (choice_.reference) {
    pairs_ = pair_up(tensors_, reference_.emplace(*choice_.reference, choice_.source.options, listing_job_),
                     {}, std::nullopt, listing_job_);
    for (const Pairs::Pair& pair : pairs_.pairs) partners.emplace(pair.tensor, &pair);
  }
  for (const std::size_t position : tensors_.order()) {
    const auto [first, last] = partners.equal_range(position);
    if (first == last) add_row(position, nullptr);
    for (auto partner = first; partner != last; ++partner) add_row(position, partner->second);
  }
  std::set<Path> open_files;
  for (const TensorFile* const file : {tensors_.file(), reference_ ? reference_->file() : nullptr}) {
    if (file == nullptr) continue;
    open_files.insert(file->parts.begin(), file->parts.end());
    if (!names_several_files(file->path)) open_files.insert(file->path);
  }
  open_states_ = states_of(open_files);
  unchecked_.add(tensors_.unchecked());
  unchecked_.add(pairs_.doubts);
  if (reference_) unchecked_.add(reference_->unchecked());
  for (const std::string& name : pairs_.only_in_tensor) unchecked_.add("the reference has no partner", name);
  for (const std::string& name : pairs_.only_in_reference) unchecked_.add("only in the reference", name);
}

bool FileRows::is_outdated() const {
  return is_overwritten() || states_of(with_inner_files(choice_.paths())) != states_;
}

bool FileRows::is_overwritten() const { return have_changed(open_states_); }

const FileRows::Row* FileRows::find(std::string_view key) const {
  const auto found =
      key.starts_with(prefix_) ? rows_by_name_.find(key.substr(prefix_.size())) : rows_by_name_.end();
  return found == rows_by_name_.end() ? nullptr : &rows_[found->second];
}

// Of two entries with one name, neither can be told from the other.
void FileRows::add_row(std::size_t position, const Pairs::Pair* pair) {
  if (rows_.size() == kMostRows) {
    unchecked_.add(fmt::format("only the first {} are listed", kMostRows), tensors_.name(position));
    return;
  }
  rows_.push_back({position, pair});
  if (!rows_by_name_.emplace(name_of(rows_.back()), rows_.size() - 1).second) {
    throw Error(
        ErrorKind::BadFile,
        fmt::format("{} has several entries named '{}'", choice_.source.path.string(), name_of(rows_.back())),
        "save them under different names");
  }
}

std::string FileRows::name_of(const Row& row) const {
  if (row.pair == nullptr || !reference_) return printable(tensors_.name(row.position));
  return printable(
      checkpoint::Sides{tensors_, *reference_, pairs_.is_reference_converted}.name_in(*row.pair, false));
}

Json FileRows::row_json(const Row& row, int precision) const {
  const std::string name = name_of(row);
  Json object{{"name", name}, {"key", prefix_ + name}};
  if (row.pair != nullptr) object["reference"] = reference_key(prefix_ + name);
  try {
    if (const TensorFile* const file = tensors_.file()) {
      const Outline outline = file->outline(file->entries[row.position]);
      object["signature"] = signature(outline.stored_as(), outline.shape);
      return object;
    }
    const TraceEvent event = tensors_.trace()->at(static_cast<std::int64_t>(row.position));
    if (event.error) throw Error(ErrorKind::BadFile, *event.error, "");
    if (event.fingerprint) {
      object["signature"] = printable(signature(event.fingerprint->dtype, event.fingerprint->shape));
      object["health"] = health_in(*event.fingerprint).json(precision);
    }
    object["has_values"] = event.values.has_value();
  } catch (const Error& error) {
    object["error"] = printable(error.what());
  }
  return object;
}

Json FileRows::group(int precision) const {
  const std::scoped_lock lock(mutex_);
  Json rows = Json::array();
  for (const Row& row : rows_) {
    poll_cancellation();
    rows.push_back(row_json(row, precision));
  }
  std::vector<std::string> remarks = pairs_.remarks;
  if (const TensorFile* const file = tensors_.file())
    std::ranges::copy(file->remarks, std::back_inserter(remarks));
  return group_json(tensors_.trace() != nullptr ? "run" : "tree", choice_.title(), std::move(rows), remarks,
                    unchecked_);
}

ResolvedTensor FileRows::open_side(const Row& row, bool is_reference, Job& job) const {
  const std::scoped_lock lock(mutex_);
  std::optional<ResolvedTensor> tensor =
      (is_reference && reference_ ? reference_->open(row.pair->reference, job)
                                  : tensors_.open(row.position, job))
          .values;
  if (!tensor)
    throw Error(ErrorKind::BadFile, "this record has only statistics", "record the run with --values");
  const Path& path = is_reference && reference_ ? reference_->path() : tensors_.path();
  tensor->expression = fmt::format("file:{}#{}", shown_path(path), tensor->expression);
  if (row.pair == nullptr || !row.pair->converted || !reference_) return *tensor;
  const checkpoint::Counterpart& counterpart = *row.pair->converted;
  if (is_reference == pairs_.is_reference_converted) {
    tensor->view = counterpart.part_of(tensor->view);
  } else if (const auto* const change = counterpart.kind.change) {
    const TensorFile& file = *(is_reference ? tensors_ : *reference_).file();
    const TensorView other =
        file.open(file.entries[is_reference ? row.position : row.pair->reference], nullptr);
    tensor->view = counterpart.made_from(tensor->view, counterpart.part_of(other).shape(), change);
    tensor->note = "shown as the converter changes it, to match the other side";
  }
  return *tensor;
}

std::optional<ResolvedTensor> FileRows::open(const std::string& key, Job& job) const {
  const bool is_reference = key.starts_with(kReferencePrefix);
  const Row* const row = find(std::string_view(key).substr(is_reference ? kReferencePrefix.size() : 0));
  if (row == nullptr || (is_reference && row->pair == nullptr)) return std::nullopt;
  return open_side(*row, is_reference, job);
}

std::optional<EntryDiff> FileRows::compare(const std::string& key, const std::string& against,
                                           Job& job) const {
  const Row* const row = find(key);
  if (row == nullptr || row->pair == nullptr || !reference_ || against != reference_key(key))
    return std::nullopt;
  const std::scoped_lock lock(mutex_);
  return diff_entry({tensors_, *reference_, pairs_.is_reference_converted}, *row->pair,
                    {.closeness = choice_.closeness}, job);
}

std::optional<Json> FileRows::health(const std::string& key, int precision, Job& job) const {
  const Row* const row = find(key);
  if (row == nullptr) return std::nullopt;
  Json object = tensors_.trace() != nullptr ? row_json(*row, precision).value("health", Json()) : Json();
  if (object.is_null()) {
    const TensorView view = open_side(*row, false, job).view;
    require_numbers(view);
    object = Health::of(fetched_if_small(view, job), precision, job).json(precision);
  }
  if (const auto diff = compare(key, reference_key(key), job))
    object["difference"] = difference_json(*diff, precision);
  return object;
}

}  // namespace tensorloupe::viewer
