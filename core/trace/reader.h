#pragma once

#include "core/io/bytes.h"
#include "core/trace/event.h"

namespace tensorloupe {

// The last run in a trace; or a folder of numbered .npy files, in the order of their numbers.
class Trace {
 public:
  // With a `site`, it keeps that probe's events. If there are none, it keeps those of the trace's first
  // probe.
  Trace(Path folder, const std::optional<std::string>& site, Job& job);

  std::int64_t size() const { return std::ssize(lines_) + std::ssize(files_); }
  const Path& folder() const { return folder_; }
  TraceEvent at(std::int64_t position) const;

  // Throws if that is its own.
  void refuse_to_overwrite(const Path& folder) const;

  // Why the numbering may not fit the hits. Empty if nothing suggests that.
  const std::string& doubt() const { return doubt_; }

 private:
  void index_lines(const Path& path, const std::optional<std::string>& site, Job& job);
  void list_files();

  Path folder_;
  std::vector<Bytes> lines_;
  std::vector<Path> files_;
  std::string doubt_;
};

}  // namespace tensorloupe
