#pragma once

#include "core/files/file_formats.h"
#include "core/trace/reader.h"

namespace tensorloupe::checkpoint {

// One side of a comparison: a checkpoint, a folder of arrays, or a trace. It lives no longer than its Job.
class Collection {
 public:
  Collection(const Path& path, ReadOptions options, Job& job);

  const Path& path() const { return path_; }
  std::size_t size() const { return file_ ? file_->entries.size() : names_.size(); }

  // In a trace, the second event of a name has "#2" after it.
  const std::string& name(std::size_t position) const {
    return file_ ? file_->entries[position].name : names_[position];
  }

  // What it is paired by: its name, without a number in front that only counts the files.
  std::string_view key(std::size_t position) const;

  // False if its tensors are only numbered.
  bool has_names() const { return has_names_; }

  // As it was written where that is known, and else as a usual model runs.
  std::vector<std::size_t> order() const;
  bool has_recorded_order() const { return trace_ || is_counted_ || (file_ && file_->format->keeps_order); }

  // What it may hold besides its tensors.
  Unchecked unchecked() const;

  // Each is null if it is the other.
  const Trace* trace() const { return trace_ ? &*trace_ : nullptr; }
  const TensorFile* file() const { return file_ ? &*file_ : nullptr; }

  // What one of its tensors has. It throws if that is neither.
  struct Item {
    std::optional<ResolvedTensor> values;
    std::optional<Fingerprint> fingerprint;
    TraceEvent event;  // Empty for a file.
  };
  Item open(std::size_t position, Job& job) const;

 private:
  void name_events(const Trace& trace, Job& job);

  Path path_;
  std::optional<TensorFile> file_;
  std::optional<Trace> trace_;
  std::vector<std::string> names_;
  bool has_names_ = false;
  bool is_counted_ = false;
};

// The checkpoint at the path. Of a trace it has the values, and the other records are unchecked.
TensorFile read_values(const Path& path, ReadOptions options, Job& job);

// Whether it is a trace or has named tensors, and is no single tensor.
bool is_collection(const Path& path, ReadOptions options, Job& job);

}  // namespace tensorloupe::checkpoint
