#pragma once

#include "core/checkpoint/entry_diff.h"
#include "core/format/error_measures.h"
#include "core/format/json_parts.h"

// What the groups and rows of the page's list are made of. page/types.js describes each object. A row of a
// file or of a run is no operand, so it has a key that stands where an operand would.
namespace tensorloupe::viewer {

using json::Json;

// `kind` says how the rows are arranged.
Json group_json(std::string_view kind, std::string_view title, Json rows,
                std::vector<std::string> remarks = {}, const Unchecked& unchecked = {});

struct Health {
  std::int64_t nan = 0;
  std::int64_t inf = 0;
  std::optional<std::pair<double, double>> range;
  std::vector<std::string> warnings;
  bool is_poisoned = false;

  static Health of(const TensorView& view, int precision, Job& job);
  Json json(int precision) const;
};

// A row's error against its reference.
Json difference_json(bool is_identical, bool is_close, const ErrorMeasures& error, int precision);
Json difference_json(const checkpoint::EntryDiff& diff, int precision);

}  // namespace tensorloupe::viewer
