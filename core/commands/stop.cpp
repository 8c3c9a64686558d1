#include "core/commands/stop.h"

namespace tensorloupe {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPause{500};

// The first summary may wait seconds for the debugger to load debug info, which is no reason to deny the
// rest.
constexpr milliseconds kMostForOne{25};

constexpr std::int64_t kTrifleBytes = 4096;
constexpr std::int64_t kFullScansInAStop = 8;

}  // namespace

void Stop::enter(std::uint64_t id, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (id_ != id) locality_ = std::make_shared<Locality>();
  if (id_ != id || now - last_use_ > kPause) renew_budget();
  id_ = id;
  last_use_ = now;
}

void Stop::renew_budget() {
  const std::scoped_lock lock(mutex_);
  spent_ = {};
  scanned_bytes_ = 0;
  scanned_.clear();
}

void Stop::charge(Clock::time_point start, Clock::time_point end) {
  const std::scoped_lock lock(mutex_);
  spent_ += std::min<Clock::duration>(end - start, kMostForOne);
  last_use_ = end;
}

bool Stop::is_out_of_time(const Settings& settings) const {
  const std::scoped_lock lock(mutex_);
  return spent_ >= milliseconds(settings.summary_time);
}

bool Stop::may_scan(Address address, std::int64_t bytes, const Settings& settings) {
  const std::scoped_lock lock(mutex_);
  if (bytes > settings.summary_bytes) return false;
  if (bytes <= kTrifleBytes || scanned_.contains({address, bytes})) return true;
  if (scanned_bytes_ + bytes > kFullScansInAStop * settings.summary_bytes) return false;
  scanned_bytes_ += bytes;
  scanned_.insert({address, bytes});
  return true;
}

std::shared_ptr<Locality> Stop::locality() const {
  const std::scoped_lock lock(mutex_);
  return locality_;
}

}  // namespace tensorloupe
