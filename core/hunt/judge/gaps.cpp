#include "core/hunt/judge/gaps.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe::hunt {
namespace {

bool feeds(const Gaps::Gap& gap, const Gaps::Flow& flow) {
  return std::ranges::any_of(flow.inputs, [&](Range input) {
    return std::ranges::any_of(gap.results, [&](Range result) { return result.overlaps(input); });
  });
}

void forget_overwritten(Gaps::Gap& gap, Range output) {
  std::erase_if(gap.results, [&](Range result) { return output.contains(result); });
}

}  // namespace

void Unpaired::add(const std::string& op, const std::string& name, std::int64_t outputs) {
  constexpr std::size_t kMostNames = 256;
  count += outputs;
  std::string title = name.empty() ? op : fmt::format("{} '{}'", op, name);
  if (names.size() < kMostNames && std::ranges::count(names, title) == 0) names.push_back(std::move(title));
}

void Gaps::add_extra(std::int64_t operation, const std::string& op, const std::string& name,
                     const Flow& flow) {
  constexpr std::size_t kMostResults = 1024;
  Gap& last = gaps_.back();
  if (last.extra.count == 0) last.first_operation = operation;
  last.extra.add(op, name);
  for (Gap& gap : gaps_) {
    const bool is_its_result = &gap == &last || feeds(gap, flow);
    forget_overwritten(gap, flow.output);
    if (!is_its_result) continue;
    if (gap.results.size() == kMostResults) gap.results.erase(gap.results.begin());
    gap.results.push_back(flow.output);
  }
}

void Gaps::add_agreement(std::int64_t record, const Flow& flow) {
  // One that stays is enough for a finding, so the later ones may go.
  constexpr std::size_t kMostGaps = 64;
  const std::int64_t next = std::max(gaps_.back().begin, record + 1);
  gaps_.back().end = record;
  if (record <= gaps_.back().begin || gaps_.back().extra.count == 0 || gaps_.size() > kMostGaps)
    gaps_.pop_back();
  std::erase_if(gaps_, [&](const Gap& gap) { return feeds(gap, flow); });
  for (Gap& gap : gaps_) forget_overwritten(gap, flow.output);
  gaps_.push_back({.begin = next});
}

}  // namespace tensorloupe::hunt
