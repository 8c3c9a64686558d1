#pragma once

#include <map>
#include <mutex>

#include "core/format/resolved_tensor.h"

namespace tensorloupe::viewer {

// What the page has read of each tensor, at this stop and at the last one before at which it read it. Any
// thread may call.
class History {
 public:
  // Of all copies together.
  static constexpr std::int64_t kMostBytes = std::int64_t{512} << 20;

  struct Record {
    std::int64_t stop;  // Counts up.
    std::string place;
    std::string signature;
    std::uint64_t hash;
    std::optional<ResolvedTensor> copy;
  };

  // Copies from before the stop that precedes the record's are dropped for room, and then the record's own.
  void add(const std::string& key, Record record);

  std::optional<Record> before(const std::string& key, std::int64_t stop) const;

 private:
  void forget(std::int64_t records_before, std::int64_t copies_before);

  mutable std::mutex mutex_;
  std::map<std::string, std::map<std::int64_t, Record>> records_;  // At most two for a key.
  std::int64_t bytes_ = 0;
  std::int64_t latest_ = 0;
};

}  // namespace tensorloupe::viewer
