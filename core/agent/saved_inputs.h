#pragma once

#include <atomic>

#include "core/host/memory.h"
#include "core/operations/team.h"

namespace tensorloupe::agent {

// Copies of what one operation is about to overwrite. There are a few of these, which threads take in turn.
class SavedInputs {
 public:
  // Null if all are taken. The capacity is always the same.
  static SavedInputs* take(std::int64_t capacity);
  void give_back() { is_taken_.store(false, std::memory_order_release); }

  // It is left out if it does not fit. `team` may be null.
  void add(const LiveTensor& input, const Team* team);
  void clear() { count_ = used_ = 0; }

  // It has those copies at their first addresses, and nothing else. `saved` may be null.
  static std::shared_ptr<Memory> memory_of(const SavedInputs* saved);

 private:
  class Copies;
  struct Entry {
    Range range;
    std::int64_t offset;
  };

  std::atomic<bool> is_taken_;
  std::byte* bytes_;
  std::int64_t capacity_;
  std::int64_t used_;
  std::size_t count_;
  std::array<Entry, 1024> entries_;
};

}  // namespace tensorloupe::agent
