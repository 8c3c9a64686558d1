#pragma once

#include <atomic>

#include "core/hunt/judge/request.h"
#include "core/operations/team.h"

// What a thread does by itself for a healthy operation.
namespace tensorloupe::agent {

// True only if the judge would find nothing bad in it. `team` may be null.
bool is_healthy(LiveTensor& tensor, const std::optional<hunt::BadTest>& when, const Team* team);

// The memory of which the judge remembers something. One thread at a time may set it, while others ask.
class RememberedRanges {
 public:
  static constexpr std::size_t kMost = 64;

  void set(const std::vector<Range>& ranges);

  bool is_empty() const { return count_.load(std::memory_order_acquire) == 0; }

  // It may be true for others too.
  bool may_overlap(Range range) const {
    const std::uint64_t version = version_.load(std::memory_order_acquire);
    bool overlaps = version % 2 != 0;
    for (std::size_t i = 0, count = count_.load(std::memory_order_acquire); i < count; ++i) {
      overlaps |= begins_[i].load(std::memory_order_acquire) < range.end().value &&
                  range.begin.value < ends_[i].load(std::memory_order_acquire);
    }
    return overlaps || version != version_.load(std::memory_order_acquire);
  }

 private:
  std::atomic<std::uint64_t> version_ = 0;  // It is odd during a change.
  std::atomic<std::size_t> count_ = 0;
  std::array<std::atomic<std::uint64_t>, kMost> begins_{};
  std::array<std::atomic<std::uint64_t>, kMost> ends_{};
};

}  // namespace tensorloupe::agent
