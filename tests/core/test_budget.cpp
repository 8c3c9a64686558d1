// The budgets of a stop. The clock is given, so nothing here is timed.
#include <catch2/catch.hpp>
#include <numeric>

#include "core/pane/budget.h"
#include "core/pane/cache.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {

using std::chrono::milliseconds;

TEST_CASE("a pane's lines are read once, until the program runs or is written to") {
  PaneCache cache;
  int reads = 0;
  const auto ask = [&](const PaneRequest& request) {
    const auto read = [&] { return std::vector<Child>{{"a"}, {"b", std::to_string(++reads)}}; };
    const std::vector<Child> lines = cache.lines(request, read).value_or(std::vector<Child>());
    return lines.size() == 1 ? lines.front().text : "";
  };
  PaneRequest request{.path = {0}, .with_texts = false, .stop_id = 1, .value_id = 7, .position = 1};
  CHECK(ask(request) == "1");
  CHECK(ask(request) == "1");
  request.with_texts = true;
  CHECK(ask(request) == "2");
  request.with_texts = false;
  CHECK(ask(request) == "2");
  ++request.revision;
  CHECK(ask(request) == "3");
  ++request.stop_id;
  CHECK(ask(request) == "4");
  ++request.value_id;
  CHECK(ask(request) == "5");
  request.position = 2;
  CHECK(ask(request).empty());
}

TEST_CASE("time is shared by a burst, and renewed by a pause or a new stop") {
  const Settings settings{.summary_time = 50};
  SummaryBudget stop;
  SummaryBudget::Clock::time_point now;
  const auto spend = [&](std::uint64_t id, int length) {
    stop.enter(id, now);
    stop.charge(now, now + milliseconds(length));
    now += milliseconds(length);
    return stop.is_out_of_time(settings);
  };
  CHECK_FALSE(spend(1, 9000));  // The debugger loads its debug info.
  CHECK_FALSE(spend(1, 20));
  CHECK(spend(1, 20));
  now += milliseconds(400);
  CHECK(spend(1, 0));
  CHECK_FALSE(spend(2, 20));
  CHECK_FALSE(spend(2, 20));
  CHECK(spend(2, 20));
  now += milliseconds(600);
  CHECK_FALSE(spend(2, 0));
}

constexpr std::int64_t kMiB = 1 << 20;

namespace {

// The sizes in MiB of those that get scanned, at 10 MiB a millisecond, if they are asked for in this order.
Shape scanned_of(SummaryBudget& stop, const Shape& asked, const Shape& frame) {
  const auto scan_of = [](std::int64_t size) {
    return SummaryBudget::Scan{{static_cast<std::uint64_t>(size)}, size * kMiB};
  };
  Shape scanned;
  for (const std::int64_t size : asked) {
    const auto allowed =
        stop.time_for(scan_of(size), {.summary_scan_time = 40}, [&] { return mapped(frame, scan_of); });
    if (!allowed) continue;
    const std::chrono::microseconds needed(100 * size);
    stop.charge_scan(scan_of(size), needed <= *allowed ? needed : milliseconds(3), needed > *allowed);
    if (needed <= *allowed) scanned.push_back(size);
  }
  std::ranges::sort(scanned);
  return scanned;
}

}  // namespace

TEST_CASE("the time for scans goes to the smallest, in whatever order they are asked for") {
  Shape frame{1, 30, 100, 200, 250, 256, 257};
  SummaryBudget stop;
  std::uint64_t id = 0;
  for (bool has_more = true; has_more; has_more = std::ranges::next_permutation(frame).found) {
    stop.enter(++id);
    REQUIRE(scanned_of(stop, frame, frame) == Shape{1, 30, 100, 200});
  }
}

TEST_CASE("no time is kept for a tensor twice, and a trifle needs none") {
  const Shape frame{256, 250, 240};
  SummaryBudget stop;
  stop.enter(1);
  CHECK(scanned_of(stop, {256}, frame).empty());
  stop.renew_budget();
  CHECK(scanned_of(stop, {256}, frame) == Shape{256});
  const Settings no_time{.summary_bytes = 100000, .summary_scan_time = 0};
  CHECK(stop.time_for({{1}, 65536}, no_time, nullptr));
  CHECK_FALSE(stop.time_for({{1}, 65537}, no_time, nullptr));
  CHECK_FALSE(stop.time_for({{1}, 2}, {.summary_bytes = 1}, nullptr));
}

TEST_CASE("a remote read comes from lines, and exactly where a line is partly missing") {
  std::vector<std::uint16_t> values(600);
  std::iota(values.begin(), values.end(), 0);
  const auto remote = std::make_shared<CountingMemory>(bytes_of(values));
  const auto memory = caching_memory(remote, 4);
  for (std::int64_t i = 0; i < 512; ++i) REQUIRE(memory->read_signed(BufferMemory::kStart + (2 * i), 2) == i);
  CHECK(memory->read_signed(BufferMemory::kStart + 510, 4) == (256 << 16) + 255);
  CHECK(remote->reads == 2);
  CHECK(memory->read_signed(BufferMemory::kStart + 1198, 2) == 599);
  CHECK_THROWS_WITH(memory->read_signed(BufferMemory::kStart + 1196, 2), Catch::Contains("too many reads"));
}

}  // namespace tensorloupe::test
