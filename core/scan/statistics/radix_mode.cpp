// One pass counts the upper halves of the elements' bits. The next sorts their lower halves into a bucket for
// each, as many buckets as fit, and then each bucket is counted in a table that the cache holds.

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

constexpr std::uint32_t kHalves = 1 << 16;

class RadixSearch {
 public:
  RadixSearch(const TensorView& view, Job& job)
      : view_(view), job_(job), walk_(Walk::in_memory_order(view)), is_float_(!view.dtype().is_integer()) {}

  Mode run(std::int64_t room) {
    each_key([sizes = sizes_.data()](std::uint32_t key) { ++sizes[key >> 16]; });
    std::vector<std::uint32_t> buckets;
    for (std::uint32_t upper = 0; upper < kHalves; ++upper) {
      const bool is_finite = !is_float_ || (upper & 0x7f80) != 0x7f80;
      if (is_finite && sizes_[upper] != 0) buckets.push_back(upper);
    }
    // The fullest come first, since one with fewer elements than the best count is no rival.
    std::ranges::sort(buckets, std::greater{}, [&](std::uint32_t upper) { return sizes_[upper]; });
    for (std::size_t first = 0, end = 0; first < buckets.size() && sizes_[buckets[first]] >= best_.count;
         first = end) {
      std::int64_t size = sizes_[buckets[first]];
      for (end = first + 1; end < buckets.size() && size + sizes_[buckets[end]] <= room; ++end)
        size += sizes_[buckets[end]];
      if (end == first + 1) {
        count_alone(buckets[first]);
      } else {
        count_together(std::span(buckets).subspan(first, end - first), size);
      }
    }
    return {best_.value, best_.count * walk_.repeats()};
  }

 private:
  // A key is an element's bits, with -0 as 0.
  template <class Visit>
  void each_key(const Visit& visit) {
    const std::uint32_t negative_zero = is_float_ ? 0x80000000 : 0;
    job_.each_block(view_, walk_, [&](std::span<const std::byte> elements, BlockReader&) {
      for (std::size_t at = 0; at < elements.size(); at += sizeof(std::uint32_t)) {
        std::uint32_t key = 0;
        std::memcpy(&key, &elements[at], sizeof key);
        visit(key == negative_zero ? 0 : key);
      }
      return true;
    });
  }

  // Also clears that count.
  void offer(std::uint32_t upper, std::uint32_t lower) {
    const std::int64_t count = std::exchange(counts_[lower], 0);
    if (count < best_.count || count == 0) return;
    const std::uint32_t key = upper << 16 | lower;
    const Scalar value = view_.dtype().decode(reinterpret_cast<const std::byte*>(&key));
    if (count > best_.count || is_less(value, best_.value)) best_ = {value, count};
  }

  void count_alone(std::uint32_t upper) {
    each_key([&](std::uint32_t key) { counts_[key % kHalves] += key >> 16 == upper ? 1 : 0; });
    for (std::uint32_t lower = 0; lower < kHalves; ++lower) offer(upper, lower);
  }

  void count_together(std::span<const std::uint32_t> buckets, std::int64_t size) {
    struct Cursor {
      std::uint16_t* next = nullptr;
      std::uint16_t* end =
          nullptr;  // Memory that another process shares may have changed since it was counted.
    };
    const auto lowers = std::make_unique_for_overwrite<std::uint16_t[]>(size);
    std::vector<Cursor> cursors(kHalves);
    std::uint16_t* start = lowers.get();
    for (const std::uint32_t upper : buckets) {
      cursors[upper] = {start, start + sizes_[upper]};
      start += sizes_[upper];
    }
    each_key([all = cursors.data()](std::uint32_t key) {
      if (Cursor& cursor = all[key >> 16]; cursor.next != cursor.end) *cursor.next++ = key % kHalves;
    });
    for (const std::uint32_t upper : buckets) {
      job_.checkpoint(0);
      const std::span bucket(cursors[upper].end - sizes_[upper], cursors[upper].next);
      for (const std::uint16_t lower : bucket) ++counts_[lower];
      if (bucket.size() < kHalves) {
        for (const std::uint16_t lower : bucket) offer(upper, lower);
      } else {
        for (std::uint32_t lower = 0; lower < kHalves; ++lower) offer(upper, lower);
      }
    }
  }

  const TensorView& view_;
  Job& job_;
  Walk walk_;
  bool is_float_;
  std::vector<std::int64_t> sizes_ = std::vector<std::int64_t>(kHalves);
  std::vector<std::int64_t> counts_ = std::vector<std::int64_t>(kHalves);
  Mode best_;
};

}  // namespace

Mode radix_mode(const TensorView& view, Job& job, std::int64_t table_bytes) {
  return RadixSearch(view, job).run(table_bytes / 2);
}

}  // namespace tensorloupe
