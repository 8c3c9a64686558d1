#include "core/base/radix_sort.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

#include "core/base/cancellation.h"
#include "core/base/large_vector.h"

namespace tensorloupe {
namespace {

using Keyed = std::pair<std::int64_t, std::int64_t>;  // A key and its place.

// Deals `count` items into buckets of `sorted` by their leading digit, and visits those. With fewer buckets
// than the cache has lines, only the first round goes all over the memory.
template <class ItemAt, class Visit>
void deal(std::size_t count, const ItemAt& item_at, std::span<Keyed> sorted, const Visit& visit) {
  std::int64_t least = INT64_MAX;
  std::int64_t most = INT64_MIN;
  for (std::size_t i = 0; i < count; ++i) {
    least = std::min(least, item_at(i).first);
    most = std::max(most, item_at(i).first);
  }
  const auto distance = [&](std::int64_t key) { return static_cast<std::uint64_t>(key) - least; };
  const auto width = [](std::uint64_t number) { return static_cast<int>(std::bit_width(number)); };
  const int shift = std::max(width(distance(most)) - std::min(width(count), 12), 0);
  std::vector<std::size_t> ends((distance(most) >> shift) + 1);
  for (std::size_t i = 0; i < count; ++i) ++ends[distance(item_at(i).first) >> shift];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::size_t{0});
  for (std::size_t i = 0; i < count; ++i) sorted[ends[distance(item_at(i).first) >> shift]++] = item_at(i);
  for (std::size_t i = 0; i < ends.size() && shift != 0; ++i) {
    const std::size_t start = i == 0 ? 0 : ends[i - 1];
    if (ends[i] - start > 1) visit(sorted.subspan(start, ends[i] - start));
  }
}

void sort_bucket(std::span<Keyed> items) {
  constexpr std::size_t kFew = 24;
  if (items.size() <= kFew) return void(std::ranges::sort(items));
  if (items.size() > kFew * kFew) poll_cancellation();
  const std::vector<Keyed> copy(items.begin(), items.end());
  deal(copy.size(), [&](std::size_t i) { return copy[i]; }, items, sort_bucket);
}

}  // namespace

std::vector<std::int64_t> sort_with_places(std::vector<std::int64_t>& keys) {
  if (keys.empty()) return {};
  auto sorted = large_vector<Keyed>(keys.size());
  deal(keys.size(), [&](std::size_t i) { return Keyed(keys[i], i); }, sorted, sort_bucket);
  auto places = large_vector<std::int64_t>(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) std::tie(keys[i], places[i]) = sorted[i];
  return places;
}

}  // namespace tensorloupe
