#pragma once

#include "core/checkpoint/diff_report.h"
#include "core/checkpoint/listing.h"
#include "core/session/context.h"

// Requests on whole checkpoints and traces. They may have 500,000 entries, so each goes to a function and is
// not kept.
namespace tensorloupe {

struct CheckpointChoice {
  Path path;
  ReadOptions options;
  std::optional<std::string> glob;
};

struct CheckpointListRequest {
  CheckpointChoice source;
  checkpoint::Depth depth = checkpoint::Depth::Statistics;
  std::function<void(const checkpoint::ListedEntry&)> on_entry;
};

checkpoint::ListingSummary list_checkpoint(const CheckpointListRequest& request, const Context& context);

struct CheckpointDiffRequest {
  CheckpointChoice tensor;
  Path reference;
  Closeness closeness;
  std::optional<Path> map;
  bool may_lack_partners = false;
  std::function<void(const checkpoint::EntryDiff&)> on_entry;
};

// Differences are a result, and so is an entry that cannot be read.
checkpoint::DiffSummary diff_checkpoints(const CheckpointDiffRequest& request, const Context& context);

struct CheckpointSaveRequest {
  CheckpointChoice source;
  Destination destination;
  bool may_overwrite = false;
  bool compress = false;
  bool may_leave_out = false;  // What cannot be read.
};

struct CheckpointSaveResult {
  std::int64_t tensor_count;
  std::int64_t file_bytes;
  std::vector<std::string> remarks;
  Unchecked unchecked;
};

// Throws unless nothing of the source is unchecked.
void require_all_saved(const Path& source, const Unchecked& unchecked);

// The file appears with all that the source holds, or not at all, unless something may be left out.
CheckpointSaveResult save_checkpoint(const CheckpointSaveRequest& request, const Context& context);

}  // namespace tensorloupe
