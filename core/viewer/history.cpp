#include "core/viewer/history.h"

#include <utility>

namespace tensorloupe::viewer {
namespace {

constexpr std::int64_t kStopsKept = 256;

std::int64_t bytes_of(const History::Record& record) {
  return record.copy ? record.copy->view.extent().size : 0;
}

}  // namespace

void History::forget(std::int64_t records_before, std::int64_t copies_before) {
  bytes_ = 0;
  for (auto& [key, records] : records_) {
    records.erase(records.begin(), records.lower_bound(records_before));
    for (auto& [stop, record] : records) {
      if (stop < copies_before) record.copy.reset();
      bytes_ += bytes_of(record);
    }
  }
  std::erase_if(records_, [](const auto& entry) { return entry.second.empty(); });
}

void History::add(const std::string& key, Record record) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t stop = record.stop;
  if (std::exchange(latest_, stop) != stop) forget(stop - kStopsKept, 0);
  if (const auto known = records_.find(key); known != records_.end()) {
    auto& records = known->second;
    const auto same = records.find(stop);
    if (same != records.end() && !record.copy && same->second.hash == record.hash) return;
    if (same != records.end() || records.size() == 2) {
      const auto replaced = same != records.end() ? same : records.begin();
      bytes_ -= bytes_of(replaced->second);
      records.erase(replaced);
    }
  }
  if (bytes_ + bytes_of(record) > kMostBytes) forget(0, stop - 1);
  if (bytes_ + bytes_of(record) > kMostBytes) record.copy.reset();
  bytes_ += bytes_of(record);
  records_[key].emplace(stop, std::move(record));
}

std::optional<History::Record> History::before(const std::string& key, std::int64_t stop) const {
  const std::scoped_lock lock(mutex_);
  const auto found = records_.find(key);
  if (found == records_.end()) return std::nullopt;
  const auto later = found->second.lower_bound(stop);
  return later == found->second.begin() ? std::nullopt : std::optional(std::prev(later)->second);
}

}  // namespace tensorloupe::viewer
