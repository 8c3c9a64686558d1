#pragma once

#include "core/format/matches_text.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/ranking.h"
#include "core/session/context.h"

namespace tensorloupe {

struct PrintRequest {
  Operand operand;
  std::int64_t edge = 3;
  std::int64_t threshold = 1000;  // A larger tensor gives only `edge` items at each end of an axis.
  bool full = false;              // Every element, and every byte of a string.
};

struct PrintResult {
  ResolvedTensor tensor;  // Its note says so if a part cannot be read.
  EdgeItems items;
};

// Reads only the elements that it returns.
PrintResult print(const PrintRequest& request, const Context& context);

struct MatchRequest {
  Operand operand;
  std::string test;  // nan, inf, nonfinite, or a comparison such as x<0.
  std::int64_t most_listed = 20;
};

struct MatchResult {
  ResolvedTensor tensor;
  Matches matches;
};

MatchResult find_matches(const MatchRequest& request, const Context& context);

struct RankRequest {
  Operand operand;
  RankingRequest wanted;
};

struct RankResult {
  ResolvedTensor tensor;
  Ranking ranking;
};

RankResult rank_values(const RankRequest& request, const Context& context);

}  // namespace tensorloupe
