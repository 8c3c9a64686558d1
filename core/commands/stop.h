#pragma once

#include <chrono>
#include <mutex>
#include <set>

#include "core/commands/settings.h"
#include "core/host/program_memory.h"

namespace tensorloupe {

// What all the summaries of one stop share: a budget, and what is known of the process. No value is kept.
//
// An IDE asks for a whole pane in one burst. The budget is renewed after a pause, so that it does not deny a
// hover that comes later.
class Stop {
 public:
  using Clock = std::chrono::steady_clock;

  // `id` changes whenever the program has run. The other functions apply to the stop that was entered last.
  void enter(std::uint64_t id, Clock::time_point now = Clock::now());
  void renew_budget();

  void charge(Clock::time_point start, Clock::time_point end = Clock::now());
  bool is_out_of_time(const Settings& settings) const;

  // Charges for `bytes` at `address`, unless they are a trifle or are paid for already.
  bool may_scan(Address address, std::int64_t bytes, const Settings& settings);

  std::shared_ptr<Locality> locality() const;

 private:
  mutable std::recursive_mutex mutex_;  // LLDB may format on any thread.
  std::optional<std::uint64_t> id_;
  std::shared_ptr<Locality> locality_;
  Clock::time_point last_use_;
  Clock::duration spent_{};
  std::int64_t scanned_bytes_ = 0;
  std::set<std::pair<Address, std::int64_t>> scanned_;
};

}  // namespace tensorloupe
