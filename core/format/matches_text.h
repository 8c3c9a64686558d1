#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/statistics/ranking.h"
#include "core/scan/statistics/tally.h"

namespace tensorloupe {

// What tensor-print --where finds.
struct Matches {
  std::string test;  // As it was typed.
  std::int64_t count = 0;
  std::vector<Element> first;
};

// "3 of 768 elements (0.39%) match nonfinite"
std::string matches_phrase(const TensorView& view, const Matches& matches);

std::string matches_text(const ResolvedTensor& resolved, const Matches& matches, int precision);
std::string matches_json(const ResolvedTensor& resolved, const Matches& matches);

// What tensor-print --top and --bottom find. Along an axis, up to `most_lines` lines are shown.
std::string ranking_text(const ResolvedTensor& resolved, const Ranking& ranking, std::int64_t most_lines,
                         int precision);
std::string ranking_json(const ResolvedTensor& resolved, const Ranking& ranking);

}  // namespace tensorloupe
