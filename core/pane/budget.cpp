#include "core/pane/budget.h"

namespace tensorloupe {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPause{500};

// The first summary may wait seconds for the debugger to load debug info, which is no reason to deny the
// rest.
constexpr milliseconds kMostForOne{25};

constexpr std::int64_t kMostDeferred = 1000;
constexpr std::int64_t kAlwaysScanBytes = 64 << 10;

// Up to here, a burst's scans take less time than a survey would.
constexpr std::int64_t kUnplannedBytes = 32 << 20;

// Until enough is scanned to tell.
constexpr double kUsualBytesPerSecond = 8e9;

}  // namespace

void SummaryBudget::enter(std::uint64_t id, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (id_ != id) {
    access_ = std::make_shared<ProcessAccess>();
    seen_.clear();
  }
  if (id_ != id || now - last_use_ > kPause) renew_budget();
  id_ = id;
  last_use_ = now;
}

void SummaryBudget::renew_budget() {
  const std::scoped_lock lock(mutex_);
  spent_ = {};
  deferred_ = 0;
  scans_ = {};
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

std::optional<SummaryBudget::Clock::duration> SummaryBudget::time_for(
    Scan scan, const Settings& settings, const std::function<std::vector<Scan>()>& survey) {
  std::unique_lock lock(mutex_);
  const std::int64_t bytes = scan.second;
  if (bytes > settings.summary_bytes) return std::nullopt;
  if (bytes <= kAlwaysScanBytes) return Clock::duration::max();
  const bool is_new = seen_.insert(scan).second;
  const auto left = [&] { return milliseconds(settings.summary_scan_time) - scans_.time - scans_.lost; };
  if (bytes >= scans_.too_large || left() <= Clock::duration::zero()) return std::nullopt;

  if (is_new && !scans_.awaited && bytes > kUnplannedBytes - scans_.bytes) {
    lock.unlock();  // It calls the debugger.
    const std::vector<Scan> all = survey();
    lock.lock();
    std::set<Scan>& awaited = scans_.awaited.emplace();
    for (const Scan& other : all) {
      if (seen_.insert(other).second) awaited.insert(other);
    }
  }
  double smaller = 0;
  if (scans_.awaited) {
    scans_.awaited->erase(scan);
    for (const Scan& other : *scans_.awaited)
      smaller += other.second < bytes ? static_cast<double>(other.second) : 0;
  }
  using Seconds = std::chrono::duration<double>;
  const Seconds kept = scans_.bytes > kUnplannedBytes / 4
                           ? Seconds(scans_.time) * (smaller / static_cast<double>(scans_.bytes))
                           : Seconds(smaller / kUsualBytesPerSecond);
  if (kept >= left()) return std::nullopt;
  return left() - std::chrono::duration_cast<Clock::duration>(kept);
}

void SummaryBudget::charge_scan(Scan scan, Clock::duration time, bool was_given_up) {
  const std::scoped_lock lock(mutex_);
  if (scan.second <= kAlwaysScanBytes) return;
  if (was_given_up) {
    scans_.lost += time;
    scans_.too_large = std::min(scans_.too_large, scan.second);
  } else {
    scans_.time += time;
    scans_.bytes += scan.second;
  }
}

void SummaryBudget::charge_survey(Clock::duration time) {
  const std::scoped_lock lock(mutex_);
  scans_.lost += time;
}

std::shared_ptr<ProcessAccess> SummaryBudget::process_access() const {
  const std::scoped_lock lock(mutex_);
  return access_;
}

}  // namespace tensorloupe
