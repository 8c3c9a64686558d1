#include "core/pane/scanner.h"

#include "core/pane/health.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

using namespace std::chrono_literals;
using Clock = SummaryBudget::Clock;

constexpr std::int64_t kRemoteScanBytes = 2048;
constexpr auto kLongestSurvey = 10ms;

// Of its time. A scan's pace tells nothing sooner: an idle core may take milliseconds to wake.
constexpr double kTrial = 0.4;

// A scan that is under way may take this much longer, and may seem slower by as much again.
constexpr double kOverrun = 1.4;

// Read directly, this much is late only if the machine is busy, and to give it up would save nothing.
constexpr std::int64_t kBriefBytes = 4 << 20;

struct OutOfTime {};

// As many bytes as a plain scan would take that long for. A scan reads the gaps between close elements, and
// pays as much for a separate read of a distant one. Sorting cannot be given up halfway.
std::int64_t bytes_to_scan(const TensorView& view) {
  constexpr std::int64_t kSortingCost = 256;
  if (const SparseMemory* const sparse = sparse_memory(view)) {
    const std::int64_t stored = std::min(sparse->stored_bytes(), INT64_MAX / kSortingCost);
    return stored <= kAlwaysReadSparseBytes ? stored : stored * kSortingCost;
  }
  const std::int64_t visited = Walk::in_memory_order(view).element_count();
  const std::int64_t with_gaps =
      visited > view.extent().size / kMaxGap ? view.extent().size : visited * kMaxGap;
  return std::max(visited * view.dtype().byte_size, with_gaps);
}

SummaryBudget::Scan scan_of(const TensorView& view) { return {view.address(), bytes_to_scan(view)}; }

}  // namespace

std::vector<SummaryBudget::Scan> SummaryScanner::survey() const {
  const Clock::time_point start = Clock::now();
  std::vector<SummaryBudget::Scan> scans;
  Variables variables;
  attempt([&] { variables = variables_(); });
  // The last are those that an IDE has yet to ask for.
  for (auto find = variables.rbegin(); find != variables.rend() && Clock::now() - start < kLongestSurvey;
       ++find) {
    attempt([&] {
      if (const std::optional<Tensor> tensor = numbers_of((*find)())) scans.push_back(scan_of(tensor->view));
    });
  }
  budget_.charge_survey(Clock::now() - start);
  return scans;
}

std::optional<Tally> SummaryScanner::tally(const TensorView& view) const {
  const SummaryBudget::Scan scan = scan_of(view);
  if (is_remote && scan.second > kRemoteScanBytes) return std::nullopt;
  const auto allowed = budget_.time_for(scan, settings_, [&] { return survey(); });
  if (!allowed) return std::nullopt;

  const Clock::time_point start = Clock::now();
  Job job(nullptr, settings_.threads);
  const std::chrono::duration<double> latest = *allowed * kOverrun;
  const bool is_brief = scan.second <= kBriefBytes && view.memory()->concurrent();
  job.set_watch([&](double share) {
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    if (!is_brief && elapsed > latest * std::clamp(kOverrun * share, kTrial, 1.0)) throw OutOfTime();
  });
  std::optional<Tally> tally;
  try {
    tally = tally_of(view, job);
  } catch (const OutOfTime&) {
    tally.reset();
  }
  budget_.charge_scan(scan, Clock::now() - start, !tally);
  return tally;
}

}  // namespace tensorloupe
