#include "core/api/checkpoints.h"

#include <fmt/core.h>

#include "core/adapters/checkpoint_files.h"
#include "core/base/text.h"

namespace tensorloupe {

using namespace checkpoint;

ListingSummary list_checkpoint(const CheckpointListRequest& request, const Context& context) {
  Job job = context.job();
  const TensorFile file = read_checkpoint(request.source.path, request.source.format, job);
  if (file.format == &kRawFormat) {
    throw Error(ErrorKind::BadFile, file.path.string() + " is of no format that we know",
                "name its --format; or for raw bytes, use stats with --dtype");
  }
  const Totals totals = list_entries(file, matching_entries(file, request.source.glob),
                                     request.with_statistics, job, request.on_entry);
  return {file.path, file.format->name,
          file.parts.empty() ? std::ssize(file.entries) : std::ssize(file.parts), totals, file.remarks};
}

DiffSummary diff_checkpoints(const CheckpointDiffRequest& request, const Context& context) {
  const Rules rules = request.map ? Rules(*request.map) : Rules();
  Job job = context.job();
  const Collection tensor(request.tensor.path, request.tensor.format, job);
  const Collection reference(request.reference, request.tensor.format, job);
  Pairs pairs = pair_up(tensor, reference, rules, request.tensor.glob, job);
  DiffSummary summary{.has_recorded_order = pairs.has_recorded_order,
                      .only_in_tensor = std::move(pairs.only_in_tensor),
                      .only_in_reference = std::move(pairs.only_in_reference),
                      .may_lack_partners = request.may_lack_partners && !pairs.pairs.empty(),
                      .remarks = std::move(pairs.remarks)};
  if (pairs.pairs.empty() && !summary.differs())
    throw Error(ErrorKind::Usage, "nothing is left to compare", "check the patterns of --name and --map");
  if (pairs.pairs.empty())
    summary.remarks.emplace_back("no name is on both sides; --map FILE says which belong together");
  std::ranges::move(rules.unused(), std::back_inserter(summary.remarks));
  for (const Collection* side : {&tensor, &reference}) {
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
  for (const Pairs::Pair& pair : pairs.pairs) {
    job.begin_item(size_of(pair));
    Rule rule = rules.find(std::string(tensor.key(pair.tensor)));
    rule.closeness = either(rule.closeness, request.closeness);
    const EntryDiff diff = diff_entry({tensor, reference, pairs.is_reference_converted}, pair, rule, job);
    ++(diff.result == EntryDiff::Result::NotCompared ? summary.not_compared : summary.compared);
    if (diff.result == EntryDiff::Result::Differs && summary.differing++ == 0)
      summary.first_difference = diff.name;
    request.on_entry(diff);
  }
  return summary;
}

CheckpointSaveResult save_checkpoint(const CheckpointSaveRequest& request, const Context& context) {
  const Format& format = *request.destination.format;
  if (request.compress && &format != &kNpzFormat)
    throw Error(ErrorKind::Usage, fmt::format("{} has no compression", format.name), "save it as .npz");
  Job job = context.job();
  const TensorFile file = read_checkpoint(request.source.path, request.source.format, job);
  const std::vector<std::size_t> positions = matching_entries(file, request.source.glob);
  if (positions.empty())
    throw Error(ErrorKind::BadFile, file.path.string() + " holds no tensor", "save a dict of tensors");
  const auto open = [&](std::size_t member) {
    const Entry& entry = file.entries[positions[member]];
    job.begin_item(stored_bytes(file, entry));
    return open_entry(file, entry, entry.name).view;
  };

  ArchiveSaving saving{.open = open, .compress = request.compress, .job = job};
  std::set<std::string_view> names;
  std::set<std::string> widened;
  std::int64_t total = 0;
  for (const std::size_t position : positions) {
    job.checkpoint(0);
    const Entry& entry = file.entries[position];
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
    saving.members.push_back({entry.name, &dtype, outline.shape});
    total = checked_add(total, outline.stored_bytes);
  }
  job.begin_batch(total);
  OutputFile output(request.destination.path, request.may_overwrite);
  format.write_archive(saving, output);
  output.commit();

  CheckpointSaveResult result{std::ssize(positions), output.size(), file.remarks};
  if (!widened.empty())
    result.remarks.push_back("widened without loss: " + join({widened.begin(), widened.end()}, ", "));
  return result;
}

}  // namespace tensorloupe
