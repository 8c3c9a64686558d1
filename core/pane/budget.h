#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <set>

#include "core/session/settings.h"
#include "core/target/program_memory.h"

namespace tensorloupe {

// What a front end does with a value that may be a tensor.
enum class SummaryPlan : std::uint8_t {
  Read,
  Defer,  // Show kDeferral, and give it the one child of the empty path.
  Skip,   // So many are deferred that even the mark is felt. Leave it to the debugger, if that is faster.
};

// What all the summaries of one stop share: a budget, and what is known of the process. No value is kept.
//
// An IDE asks for a whole pane in one burst. The budget is renewed after a pause, so that it does not deny a
// hover that comes later.
class SummaryBudget {
 public:
  using Clock = std::chrono::steady_clock;

  // `id` changes whenever the program has run. The other functions apply to the stop that was entered last.
  void enter(std::uint64_t id, Clock::time_point now = Clock::now());
  void renew_budget();

  void charge(Clock::time_point start, Clock::time_point end = Clock::now());
  bool is_out_of_time(const Settings& settings) const;

  // A variable, or the result of an expression, is always read: there are few, and the user may have just
  // asked.
  SummaryPlan plan(bool is_variable, const Settings& settings);

  // A tensor, by where it is and how much a scan of it reads.
  using Scan = std::pair<Address, std::int64_t>;

  // How long that scan may take; absent if it should not start. Time is kept for the smaller tensors among
  // the frame's variables, which an IDE is about to ask for. `survey` lists them, once the scans grow large.
  std::optional<Clock::duration> time_for(Scan scan, const Settings& settings,
                                          const std::function<std::vector<Scan>()>& survey);

  // After one that `time_for` allowed. One that was given up rules out all that are as large.
  void charge_scan(Scan scan, Clock::duration time, bool was_given_up);
  void charge_survey(Clock::duration time);

  std::shared_ptr<ProcessAccess> process_access() const;

 private:
  mutable std::recursive_mutex mutex_;  // LLDB may format on any thread.
  std::optional<std::uint64_t> id_;
  std::shared_ptr<ProcessAccess> access_;
  Clock::time_point last_use_;
  Clock::duration spent_{};
  std::int64_t deferred_ = 0;

  struct Scans {
    Clock::duration time{};  // Of those that ended, which read `bytes`.
    std::int64_t bytes = 0;
    Clock::duration lost{};  // On the others, and on the survey.
    std::int64_t too_large = INT64_MAX;
    std::optional<std::set<Scan>> awaited;
  };
  Scans scans_;          // Of this burst.
  std::set<Scan> seen_;  // At this stop. None of these is awaited again, or starts a survey.
};

}  // namespace tensorloupe
