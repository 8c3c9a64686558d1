#pragma once

#include "core/checkpoint/tree.h"

namespace tensorloupe::checkpoint {

struct ListingStyle {
  bool with_statistics;
  bool only_bad;
  bool is_flat;
  int precision;
};

// The text of a listing, from its entries.
class ListingReport {
 public:
  explicit ListingReport(ListingStyle style) : style_(style), tree_(style.with_statistics, style.precision) {}

  // Whether the entry is to be shown.
  bool takes(const ListedEntry& entry) const;
  void add(const ListedEntry& entry);

  // Whole lines; or the keys beside the list of `entry_json`.
  std::string text(const ListingSummary& summary) &&;
  json::Json json(const ListingSummary& summary) const;

 private:
  std::vector<std::string> remarks(const ListingSummary& summary) const;

  ListingStyle style_;
  Tree tree_;
  std::optional<Table> table_;
};

json::Json entry_json(const ListedEntry& entry);

}  // namespace tensorloupe::checkpoint
