#pragma once

#include <mutex>

#include "core/api/checkpoints.h"
#include "core/viewer/file_states.h"
#include "core/viewer/rows.h"

namespace tensorloupe::viewer {

// A checkpoint or a trace, alone or beside its reference. Any thread may call.
class FileRows {
 public:
  struct Choice {
    CheckpointChoice source;
    std::optional<Path> reference;
    Closeness closeness;

    std::set<Path> paths() const;
    std::string title() const;
  };

  // Reads the headers.
  explicit FileRows(Choice choice);

  const Choice& choice() const { return choice_; }

  // Whether any of its files has changed since the headers were read.
  bool is_outdated() const;

  // Whether one has that it holds open, so that its headers no longer describe its bytes. That is quick.
  bool is_overwritten() const;

  // Absent unless `against` is the key of that row's partner.
  std::optional<checkpoint::EntryDiff> compare(const std::string& key, const std::string& against,
                                               Job& job) const;

  Json group(int precision) const;

  // Each is absent if the key is not of one of these rows.
  std::optional<ResolvedTensor> open(const std::string& key, Job& job) const;
  std::optional<Json> health(const std::string& key, int precision, Job& job) const;

 private:
  struct Row {
    std::size_t position;
    const checkpoint::Pairs::Pair* pair;  // Null without a partner.
  };

  void add_row(std::size_t position, const checkpoint::Pairs::Pair* pair);
  const Row* find(std::string_view key) const;
  std::string name_of(const Row& row) const;
  Json row_json(const Row& row, int precision) const;
  ResolvedTensor open_side(const Row& row, bool is_reference, Job& job) const;

  Choice choice_;
  std::string prefix_;
  FileStates states_;
  FileStates open_states_;
  Unchecked unchecked_;
  mutable Job listing_job_{nullptr, 1};
  mutable std::mutex mutex_;  // An entry uses the job that listed it, as it is opened.
  checkpoint::Collection tensors_;
  std::optional<checkpoint::Collection> reference_;
  checkpoint::Pairs pairs_;
  std::vector<Row> rows_;
  std::map<std::string, std::size_t, std::less<>> rows_by_name_;
};

}  // namespace tensorloupe::viewer
