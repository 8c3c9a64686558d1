// A group's values lie between what its factors make of the least level and of the greatest. So the factors
// prove that all values are finite, and leave only a few groups in which to look for the extremes.
#include <queue>
#include <set>

#include "core/compute/factor_pages.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe::compute {
namespace {

using Interval = std::pair<double, double>;

std::optional<Interval> range_of_floats(std::span<const float> values) {
  const auto [low, high] = kernels::extreme_bits(sizeof(float), std::as_bytes(values));
  const Interval range{kFloat32.value_of(low), kFloat32.value_of(high)};
  return std::isfinite(range.first) && std::isfinite(range.second) ? std::optional(range) : std::nullopt;
}

// Codes that may be a NaN are read, and with `must_occur` all are.
std::optional<Interval> range_of_levels(const ScaledCodes& scaled, bool must_occur, Job& job) {
  const Dtype& dtype = scaled.codes.dtype();
  if (!scaled.levels.empty()) return must_occur ? std::nullopt : range_of_floats(scaled.levels);
  if (dtype.is_integer() && !must_occur)
    return dtype.kind == NumberKind::Signed ? Interval(-128, 127) : Interval(0, (1 << scaled.bits) - 1);
  if (const auto range = range_if_finite(scaled.codes, job)) return range;
  const Tally tally = tally_of(scaled.codes, job);
  if (tally.finite() != tally.count || !tally.min || !tally.max) return std::nullopt;
  return Interval(to_double(tally.min->value), to_double(tally.max->value));
}

// What the groups of a page make of the least level, and then of the greatest.
class PageBounds {
 public:
  PageBounds(const ScaledCodes& scaled, Interval levels) : factors(scaled, true) {
    const std::int64_t most = factors.rows_of(0).count * factors.width();
    levels_.assign(most, static_cast<float>(levels.first));
    levels_.resize(2 * most, static_cast<float>(levels.second));
  }

  std::span<const float> of(std::int64_t page) {
    const Span rows = factors.rows_of(page);
    const std::size_t count = rows.count * factors.width();
    bounds_.resize(2 * count);
    const kernels::Factors own = factors.from(rows.first);
    kernels::rescale(levels_.data(), own, 0, std::span(bounds_).first(count));
    kernels::rescale(&levels_[levels_.size() / 2], own, 0, std::span(bounds_).last(count));
    return bounds_;
  }

  // The least and the greatest of those. Mere scales need only their own extremes.
  std::optional<Interval> range_of(std::int64_t page) {
    const Span rows = factors.rows_of(page);
    const kernels::Factors own = factors.from(rows.first);
    if (own.zeros != nullptr || own.offsets != nullptr) return range_of_floats(of(page));
    const std::optional<Interval> scales =
        range_of_floats(std::span(own.scales, rows.count * factors.width()));
    if (!scales) return std::nullopt;
    const auto least = static_cast<float>(scales->first);
    const auto most = static_cast<float>(scales->second);
    return range_of_floats(std::array{least * levels_.front(), least * levels_.back(), most * levels_.front(),
                                      most * levels_.back()});
  }

  FactorPages factors;

 private:
  std::vector<float> levels_;
  std::vector<float> bounds_;
};

class ExtremeSearch {
 public:
  ExtremeSearch(const ScaledCodes& scaled, Interval levels, MatrixKernel& values)
      : bounds_(scaled, levels),
        rows_(scaled.rows, scaled.scales.axes()[0].length),
        columns_(scaled.columns, bounds_.factors.width()),
        values_(values),
        budget_(scaled.codes.element_count() / 2) {}

  // Of the greatest value if `sign` is 1, and of the least if it is -1. False if it gives up.
  bool run(const std::vector<Interval>& pages, double sign) {
    const auto end_of = [&](const Interval& range) { return sign > 0 ? range.second : -range.first; };
    // A bound; whether it is a group's, and not a page's; and the number of that.
    std::priority_queue<std::tuple<double, bool, std::int64_t>> queue;
    for (std::int64_t page = 0; page < std::ssize(pages); ++page)
      queue.emplace(end_of(pages[page]), false, page);
    while (!queue.empty() && std::get<double>(queue.top()) > end_of(found) && budget_ > 0) {
      const auto [bound, is_group, number] = queue.top();
      queue.pop();
      if (is_group) {
        look_at(number);
        continue;
      }
      const std::span<const float> bounds = bounds_.of(number);
      const std::int64_t count = std::ssize(bounds) / 2;
      const std::int64_t first = bounds_.factors.rows_of(number).first * bounds_.factors.width();
      const auto each_beyond = [&](double bar, const auto& visit) {
        const auto edge = static_cast<float>(sign * bar);
        const kernels::Interval<float> tame{sign > 0 ? -HUGE_VALF : edge, sign > 0 ? edge : HUGE_VALF};
        for (std::size_t at = 0; (at += kernels::find_outside(bounds.subspan(at), tame)) < bounds.size();
             ++at)
          visit(sign * bounds[at], first + (static_cast<std::int64_t>(at) % count));
      };
      // The likeliest groups come first, which rules out most others.
      each_beyond(bound - (std::abs(bound) / 16), [&](double own, std::int64_t group) {
        if (own > end_of(found)) look_at(group);
      });
      each_beyond(end_of(found), [&](double own, std::int64_t group) { queue.emplace(own, true, group); });
      budget_ -= 4 * count;
    }
    return budget_ > 0;
  }

  Interval found{HUGE_VAL, -HUGE_VAL};

 private:
  void look_at(std::int64_t group) {
    constexpr std::int64_t kCostOfRead = 512;  // In elements that a scan takes as long for.
    if (budget_ <= 0 || !seen_.insert(group).second) return;
    const std::int64_t width = bounds_.factors.width();
    for (const Span columns : columns_.members_of(group % width)) {
      for (const Span rows : rows_.members_of(group / width)) {
        budget_ -= rows.count * (columns.count + kCostOfRead);
        if (budget_ <= 0) return;
        box_.resize(rows.count * columns.count);
        values_.compute_box(rows, columns, reinterpret_cast<std::byte*>(box_.data()));
        const auto [low, high] = range_of_floats(box_).value_or(found);
        found = {std::min(found.first, low), std::max(found.second, high)};
      }
    }
  }

  PageBounds bounds_;
  GroupFinder rows_;
  GroupFinder columns_;
  MatrixKernel& values_;
  std::int64_t budget_;
  std::set<std::int64_t> seen_;
  std::vector<float> box_;
};

}  // namespace

std::optional<Interval> range_by_factors(const ScaledCodes& scaled, MatrixKernel& values, Job& job) {
  constexpr std::int64_t kLargestGroup = 1 << 20;
  constexpr std::int64_t kPagesInTask = 32;
  const bool is_one_group = scaled.scales.element_count() == 1;
  if (!is_one_group && scaled.rows.size * scaled.columns.size > kLargestGroup) return std::nullopt;
  const std::optional<Interval> levels = range_of_levels(scaled, is_one_group, job);
  if (!levels) return std::nullopt;

  const std::int64_t page_count = FactorPages(scaled, true).page_count();
  std::vector<Interval> pages(page_count);
  std::atomic<bool> is_finite = true;
  // The count stands for the work, of which a scale is several times as much as an element.
  job.run(scaled.scales, divide_up(page_count, kPagesInTask), 4 * scaled.scales.element_count(),
          [&](std::int64_t task, BlockReader& /*reader*/) {
            PageBounds bounds(scaled, *levels);
            const std::int64_t end = std::min((task + 1) * kPagesInTask, page_count);
            for (std::int64_t page = task * kPagesInTask; page < end; ++page) {
              const std::optional<Interval> range = bounds.range_of(page);
              if (!range) is_finite = false;
              pages[page] = range.value_or(Interval());
            }
          });
  if (!is_finite) return std::nullopt;
  if (is_one_group) return pages.front();
  ExtremeSearch search(scaled, *levels, values);
  return search.run(pages, 1) && search.run(pages, -1) ? std::optional(search.found) : std::nullopt;
}

}  // namespace tensorloupe::compute
