#pragma once

#include <mutex>

#include "core/api/checkpoints.h"
#include "core/viewer/row_source.h"

namespace tensorloupe::viewer {

// A checkpoint or a trace, alone or beside its reference.
class FileRows final : public RowSource {
 public:
  struct Choice {
    CheckpointChoice source;
    std::optional<Path> reference;
    Closeness closeness;
  };

  // Reads the headers.
  explicit FileRows(Choice choice);

  const Choice& choice() const { return choice_; }

  Json group(int precision) const override;
  std::optional<ResolvedTensor> open(const std::string& key, Job& job) const override;
  std::optional<Json> health(const std::string& key, int precision, Job& job) const override;

 private:
  struct Row {
    std::size_t position;
    const checkpoint::Pairs::Pair* pair;  // Null without a partner.
  };

  void add_row(std::size_t position, const checkpoint::Pairs::Pair* pair);
  std::string name_of(const Row& row) const;
  Json row_json(const Row& row, int precision) const;
  ResolvedTensor open_side(const Row& row, bool is_reference, Job& job) const;

  Choice choice_;
  std::string prefix_;
  mutable Job listing_job_{nullptr, 1};
  mutable std::mutex mutex_;  // An entry uses the job that listed it, as it is opened.
  checkpoint::Collection tensors_;
  std::optional<checkpoint::Collection> reference_;
  checkpoint::Pairs pairs_;
  std::vector<Row> rows_;
  std::map<std::string, std::size_t, std::less<>> rows_by_name_;
};

}  // namespace tensorloupe::viewer
