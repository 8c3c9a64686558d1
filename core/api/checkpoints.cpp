#include "core/api/checkpoints.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace tensorloupe {

using namespace checkpoint;

namespace {

// How much of one side has been compared: of a checkpoint's elements, or of a trace's records.
class Coverage {
 public:
  explicit Coverage(const Collection& side) : side_(side), compared_(side.size()) {}

  void add(std::size_t position, std::int64_t elements) { compared_[position] += elements; }

  double share() const {
    double part = 0;
    double whole = 0;
    for (std::size_t i = 0; i < compared_.size(); ++i) {
      std::int64_t count = 1;
      if (const TensorFile* const file = side_.file())
        attempt([&] { count = file->outline(file->entries[i]).element_count(); });
      part += static_cast<double>(std::min(compared_[i], count));
      whole += static_cast<double>(count);
    }
    return whole == 0 ? 1 : part / whole;
  }

 private:
  const Collection& side_;
  Shape compared_;
};

}  // namespace

ListingSummary list_checkpoint(const CheckpointListRequest& request, const Context& context) {
  Job job = context.job();
  const TensorFile file = read_values(request.source.path, request.source.options, job);
  if (file.other_format) throw Error(*file.other_format);
  if (file.format == &kRawFormat) {
    throw Error(ErrorKind::BadFile, file.path.string() + " is of no format that we know",
                "name its --format; or for raw bytes, use stats with --dtype");
  }
  const Totals totals =
      list_entries(file, matching_entries(file, request.source.glob), request.depth, job, request.on_entry);
  return {
      file.path, file.format->name, file.parts.empty() ? std::ssize(file.entries) : std::ssize(file.parts),
      totals,    file.remarks,      file.unchecked};
}

DiffSummary diff_checkpoints(const CheckpointDiffRequest& request, const Context& context) {
  const Rules rules = request.map ? Rules(*request.map) : Rules();
  Job job = context.job();
  const Collection tensor(request.tensor.path, request.tensor.options, job);
  const Collection reference(request.reference, request.tensor.options, job);
  Pairs pairs = pair_up(tensor, reference, rules, request.tensor.glob, job);
  DiffSummary summary{.has_recorded_order = pairs.has_recorded_order,
                      .only_in_tensor = std::move(pairs.only_in_tensor),
                      .only_in_reference = std::move(pairs.only_in_reference),
                      .ignored = std::move(pairs.ignored),
                      .may_lack_partners = request.may_lack_partners && !pairs.pairs.empty(),
                      .remarks = std::move(pairs.remarks)};
  if (pairs.pairs.empty() && !summary.differs())
    throw Error(ErrorKind::Usage, "nothing is left to compare", "check the patterns of --name and --map");
  if (pairs.pairs.empty())
    summary.remarks.emplace_back("no name is on both sides; --map FILE says which belong together");
  std::ranges::move(rules.unused(), std::back_inserter(summary.remarks));
  summary.not_searched = pairs.doubts;
  for (const Collection* side : {&tensor, &reference}) {
    summary.not_searched.add(side->unchecked());
    for (const std::string& remark :
         side->file() != nullptr ? side->file()->remarks : std::vector<std::string>{})
      summary.remarks.push_back(side->path().string() + ": " + remark);
  }

  const auto size_of = [&](const Pairs::Pair& pair) {
    return tensor.file() != nullptr ? stored_bytes(*tensor.file(), tensor.file()->entries[pair.tensor]) : 1;
  };
  std::int64_t total = 0;
  for (const Pairs::Pair& pair : pairs.pairs) {
    job.checkpoint(0);
    total = checked_add(total, size_of(pair));
  }
  job.begin_batch(total);
  Coverage ours(tensor);
  Coverage theirs(reference);
  for (const Pairs::Pair& pair : pairs.pairs) {
    job.begin_item(size_of(pair));
    Rule rule = rules.find(std::string(tensor.key(pair.tensor)));
    rule.closeness = either(rule.closeness, request.closeness);
    const EntryDiff diff = diff_entry({tensor, reference, pairs.is_reference_converted}, pair, rule, job);
    if (diff.result == EntryDiff::Result::NotCompared) {
      summary.not_compared.add(diff.failure, diff.name);
    } else {
      ++summary.compared;
      const std::int64_t count = diff.values ? diff.values->tensor.view.element_count() : 1;
      ours.add(pair.tensor, count);
      theirs.add(pair.reference, count);
    }
    if (diff.result == EntryDiff::Result::Differs && summary.differing++ == 0)
      summary.first_difference = diff.name;
    if (!diff.remark.empty() && std::ranges::count(summary.remarks, diff.remark) == 0)
      summary.remarks.push_back(diff.remark);
    request.on_entry(diff);
  }
  if (request.may_lack_partners) summary.shares = {ours.share(), theirs.share()};
  return summary;
}

void require_all_saved(const Path& source, const Unchecked& unchecked) {
  if (unchecked.empty()) return;
  throw Error(ErrorKind::BadFile,
              fmt::format("not all of {} would be saved, with {}", source.string(),
                          join(unchecked.lines(), ", and ")),
              "give --allow-unchecked to save the rest");
}

CheckpointSaveResult save_checkpoint(const CheckpointSaveRequest& request, const Context& context) {
  const Format& format = *request.destination.format;
  request.destination.check_compression(request.compress);
  Job job = context.job();
  const TensorFile file = read_values(request.source.path, request.source.options, job);
  if (!request.may_leave_out) require_all_saved(request.source.path, file.unchecked);
  std::vector<const Entry*> entries;
  const auto open = [&](std::size_t member) {
    job.begin_item(stored_bytes(file, *entries[member]));
    return open_entry(file, *entries[member], entries[member]->name).view;
  };

  CheckpointSaveResult result{.remarks = file.remarks, .unchecked = file.unchecked};
  ArchiveSaving saving{.open = open, .compress = request.compress, .job = job, .metadata = file.metadata};
  std::set<std::string_view> names;
  std::set<std::string> widened;
  std::int64_t total = 0;
  for (const std::size_t position : matching_entries(file, request.source.glob)) {
    job.checkpoint(0);
    const Entry& entry = file.entries[position];
    try {
      if (!names.insert(entry.name).second)
        throw Error(ErrorKind::BadFile,
                    fmt::format("{} has several entries named '{}'", file.path.string(), entry.name),
                    "leave them out with --name");
      const Outline outline = file.outline(entry);
      const Dtype* const own = find_dtype(outline.dtype);
      if (own == nullptr || own->is_string())
        throw Error(ErrorKind::Unsupported, fmt::format("'{}' holds no numbers", entry.name),
                    "leave it out with --name");
      const Dtype& dtype = dtype_to_save(format, *own, outline.shape);
      if (&dtype != own) widened.insert(fmt::format("{} to {}", own->name, dtype.name));
      total = checked_add(total, outline.stored_bytes);
      saving.members.push_back({entry.name, &dtype, outline.shape});
      entries.push_back(&entry);
    } catch (const Error& error) {
      if (!request.may_leave_out)
        throw Error(error.kind(), error.cause(),
                    error.way_out() + ", or give --allow-unchecked to save the rest");
      result.unchecked.add(file.own_cause(entry, error), entry.name);
    }
  }
  if (entries.empty())
    throw Error(ErrorKind::BadFile, file.path.string() + " holds no tensor that can be read",
                "save a dict of tensors");
  job.begin_batch(total);
  OutputFile output(request.destination.path, request.may_overwrite);
  format.write_archive(saving, output);
  output.commit();

  result.tensor_count = std::ssize(entries);
  result.file_bytes = output.size();
  if (!widened.empty())
    result.remarks.push_back("widened without loss: " + join({widened.begin(), widened.end()}, ", "));
  std::vector<std::string> left(file.other_data.begin(), file.other_data.end());
  if (!file.metadata.empty() && !format.has_metadata) left.emplace_back("the metadata");
  if (!left.empty()) result.remarks.push_back("not saved: " + some_of(left, 4));
  std::ranges::move(result.unchecked.lines(), std::back_inserter(result.remarks));
  return result;
}

}  // namespace tensorloupe
