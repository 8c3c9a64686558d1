#pragma once

#include <deque>

#include "core/checkpoint/entry_diff.h"

namespace tensorloupe::checkpoint {

// How a whole comparison came out.
struct DiffSummary {
  std::int64_t compared = 0;
  std::int64_t differing = 0;
  Unchecked not_compared;  // Pairs.
  Unchecked not_searched;  // What either side may hold besides its tensors.
  std::optional<std::string> first_difference;
  bool has_recorded_order = false;
  std::vector<std::string> only_in_tensor;
  std::vector<std::string> only_in_reference;
  std::vector<std::string> ignored;
  bool may_lack_partners = false;
  std::optional<std::pair<double, double>> shares;  // Then, how much of each side is compared.
  std::vector<std::string> remarks;

  bool differs() const {
    return differing != 0 || (!may_lack_partners && only_in_tensor.size() + only_in_reference.size() != 0);
  }
  Unchecked unchecked() const;
  bool is_close() const { return !differs() && unchecked().empty(); }

  // The keys beside the list of entries.
  json::Json json() const;
};

// The text of a comparison, from its entries in their order.
class DiffReport {
 public:
  // Without `lists_all`, a long table has a row for each layer.
  DiffReport(bool lists_all, int precision) : lists_all_(lists_all), precision_(precision) {}

  void add(const EntryDiff& diff);

  // Whole lines.
  std::string text(const DiffSummary& summary) const;

  // Which layers and tensors have the lowest SNR, as whole lines or as an object.
  std::string ranking_text(const DiffSummary& summary) const;
  json::Json ranking_json(const DiffSummary& summary) const;

 private:
  struct Row {
    std::string name;
    ErrorMeasures error;
    EntryDiff::Result result;
    std::int64_t count = 1;
    std::int64_t differing = 0;
    std::string worst;
  };

  std::string table() const;
  std::vector<Row> by_layer() const;
  std::vector<Row> worst_layers() const;
  std::vector<std::string> left_out(const DiffSummary& summary) const;

  bool lists_all_;
  int precision_;
  std::deque<Row> rows_;
  std::string first_text_;
  std::string worst_text_;
  std::optional<double> worst_snr_;
  std::vector<std::string> failures_;
  std::vector<double> quantized_snrs_;
};

}  // namespace tensorloupe::checkpoint
