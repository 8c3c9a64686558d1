#include "core/viewer/history.h"

#include <utility>

namespace tensorloupe::viewer {
namespace {

constexpr std::int64_t kStopsKept = 256;

std::int64_t bytes_of(const History::Record& record) {
  return record.copy ? record.copy->view.extent().size : 0;
}

}  // namespace

void History::drop_copies_before(std::int64_t stop) {
  bytes_ = 0;
  const auto prune = [&](Record& record) {
    if (record.stop < stop) record.copy.reset();
    bytes_ += bytes_of(record);
  };
  for (auto& [id, call] : calls_) {
    for (auto& [object, versions] : call.records) {
      prune(versions.latest);
      if (versions.earlier) prune(*versions.earlier);
    }
  }
}

void History::enter(const CallId& innermost, std::int64_t stop) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t oldest = stop - kStopsKept;
  for (auto& [id, call] : calls_) {
    std::erase_if(call.records, [&](const auto& entry) { return entry.second.latest.stop < oldest; });
    if (call.listings && call.listings->latest.stop < oldest) call.listings.reset();
  }
  std::erase_if(calls_, [&](const auto& entry) {
    return entry.first.has_ended(innermost) || (entry.second.records.empty() && !entry.second.listings);
  });
}

std::int64_t History::number_of(const CallId& call, const CallProgress& progress, std::int64_t stop) {
  const std::scoped_lock lock(mutex_);
  CallHistory& known = calls_[call];
  if (std::exchange(known.last_stop, stop) != stop && progress.is_of_call_after(known.progress))
    ++known.number;
  known.progress = progress;
  return known.number;
}

void History::add(const CallId& call, const std::string& object, Record record) {
  const std::scoped_lock lock(mutex_);
  auto& records = calls_[call].records;
  auto known = records.find(object);
  if (known == records.end()) {
    known = records.emplace(object, Versions<Record>{std::nullopt, std::move(record)}).first;
  } else {
    const Record& latest = known->second.latest;
    if (record.stop < latest.stop || (record.stop == latest.stop && !record.copy && record.is_like(latest)))
      return;
    known->second.add(std::move(record));
  }
  Record& added = known->second.latest;
  bytes_ += bytes_of(added);
  for (const std::int64_t stop : {std::int64_t{0}, added.stop - 1}) {
    if (bytes_ > kMostBytes) drop_copies_before(stop);
  }
  if (bytes_ <= kMostBytes) return;
  bytes_ -= bytes_of(added);
  added.copy.reset();
}

void History::add(const CallId& call, Listing listing) {
  const std::scoped_lock lock(mutex_);
  auto& records = calls_[call].records;
  auto& listings = calls_[call].listings;
  if (!listings) {
    listings = Versions<Listing>{std::nullopt, std::move(listing)};
    return;
  }
  for (const std::string& object : listings->latest.objects) {
    if (!listing.objects.contains(object)) records.erase(object);
  }
  listings->add(std::move(listing));
}

std::optional<History::Record> History::before(const CallId& call, const std::string& object,
                                               std::int64_t stop) {
  const std::scoped_lock lock(mutex_);
  const auto& records = calls_[call].records;
  const auto found = records.find(object);
  return found == records.end() ? std::nullopt : std::optional(found->second.before(stop));
}

std::optional<std::string> History::missing_at(const CallId& call, const std::string& object,
                                               std::int64_t stop) {
  const std::scoped_lock lock(mutex_);
  const auto& listings = calls_[call].listings;
  if (!listings || !listings->latest.objects.contains(object)) return std::nullopt;
  const Listing& earlier = listings->before(stop);
  return earlier.objects.contains(object) ? std::nullopt : std::optional(earlier.location);
}

}  // namespace tensorloupe::viewer
