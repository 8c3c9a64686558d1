#include "core/pane/budget.h"

namespace tensorloupe {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPause{500};

// The first summary may wait seconds for the debugger to load debug info, which is no reason to deny the
// rest.
constexpr milliseconds kMostForOne{25};

constexpr std::int64_t kAlwaysScanBytes = 4096;
constexpr std::int64_t kMostDeferred = 1000;
constexpr std::int64_t kFullScansInAStop = 8;

}  // namespace

void SummaryBudget::enter(std::uint64_t id, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (id_ != id) access_ = std::make_shared<ProcessAccess>();
  if (id_ != id || now - last_use_ > kPause) renew_budget();
  id_ = id;
  last_use_ = now;
}

void SummaryBudget::renew_budget() {
  const std::scoped_lock lock(mutex_);
  spent_ = {};
  deferred_ = 0;
  scanned_bytes_ = 0;
  scanned_.clear();
}

void SummaryBudget::charge(Clock::time_point start, Clock::time_point end) {
  const std::scoped_lock lock(mutex_);
  spent_ += std::min<Clock::duration>(end - start, kMostForOne);
  last_use_ = end;
}

bool SummaryBudget::is_out_of_time(const Settings& settings) const {
  const std::scoped_lock lock(mutex_);
  return spent_ >= milliseconds(settings.summary_time);
}

SummaryPlan SummaryBudget::plan(bool is_variable, const Settings& settings) {
  const std::scoped_lock lock(mutex_);
  if (is_variable || !settings.summaries || !is_out_of_time(settings)) return SummaryPlan::Read;
  return ++deferred_ > kMostDeferred ? SummaryPlan::Skip : SummaryPlan::Defer;
}

bool SummaryBudget::may_scan(Address address, std::int64_t bytes, const Settings& settings) {
  const std::scoped_lock lock(mutex_);
  if (bytes > settings.summary_bytes) return false;
  if (bytes <= kAlwaysScanBytes || scanned_.contains({address, bytes})) return true;
  if (scanned_bytes_ + bytes > kFullScansInAStop * settings.summary_bytes) return false;
  scanned_bytes_ += bytes;
  scanned_.insert({address, bytes});
  return true;
}

std::shared_ptr<ProcessAccess> SummaryBudget::process_access() const {
  const std::scoped_lock lock(mutex_);
  return access_;
}

}  // namespace tensorloupe
