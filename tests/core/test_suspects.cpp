#include <random>

#include "core/hunt/judge/growth.h"
#include "tests/core/made_up_run.h"

namespace tensorloupe::test {
namespace {

using End = hunt::Trail::End;

// A finding that has been followed.
End end_of(const MadeUpRun& run) { return run.finding().trail.value_or(hunt::Trail{}).end; }

History history_of(const std::vector<std::vector<double>>& steps) {
  const auto ranges = std::make_unique<RangeHistory>();
  for (std::int64_t step = 0; step < std::ssize(steps); ++step) {
    if (step != 0) ranges->end_step(step - 1);
    for (std::size_t i = 0; i < steps[step].size(); ++i)
      ranges->raise({History::Kind::Module, 8 * (i + 1)}, std::bit_cast<std::uint64_t>(steps[step][i]));
  }
  return ranges->named(std::ssize(steps) - 1,
                       [](RangeHistory::Subject subject) { return std::to_string(subject.address / 8); });
}

}  // namespace

TEST_CASE("A suspect is a finding unless every tensor that has it is used") {
  for (int round = 0; round < 200; ++round) {
    std::mt19937 random(round);
    MadeUpRun run({.follows = true});
    std::vector<std::pair<TensorView, bool>> tensors{
        {run.call("log", {run.tensor({-1, 1})}, {NAN, 0}), false}};
    for (int i = 0; i < round % 8; ++i) {
      auto& [input, is_used] = tensors[random() % tensors.size()];
      is_used = true;
      if (random() % 2 == 0) {
        run.call("where", {input}, {0, 0});
      } else {
        tensors.emplace_back(run.call("mul", {input}, {NAN, 0}), false);
      }
    }
    CHECK(run.findings.empty());
    run.judge.finish();
    const bool is_cleared = std::ranges::all_of(tensors, &std::pair<TensorView, bool>::second);
    CHECK(run.findings.size() == (is_cleared ? 0 : 1));
    CHECK(run.judge.summary().discarded.size() == (is_cleared ? 1 : 0));
  }
}

TEST_CASE("A suspect whose memory is written again has gone to the program") {
  MadeUpRun run({.follows = true});
  const TensorView bad = run.call("log", {run.tensor({-1, 1})}, {NAN, 0});
  run.check(operation("add", {run.tensor({1, 1})}, run.heap().put(bad, std::vector<float>{2, 2})));
  CHECK(end_of(run) == End::Unused);
  CHECK(run.finding().op == "log");
}

TEST_CASE("A suspect that was cleared long ago is still found when it comes back") {
  MadeUpRun run({.follows = true});
  const auto discarded = [&] {
    TensorView bad = run.call("log", {run.tensor({-1, 1})}, {NAN, 0});
    run.call("where", {bad}, {0, 0});
    return bad;
  };
  const TensorView first = discarded();
  for (int i = 0; i < 2000; ++i) discarded();
  const TensorView loss = run.call("sum", {first}, {NAN});
  run.judge.hand_over({.op = "backward", .inputs = {operand(loss)}}, Receiver::Loss, run, run.job);
  CHECK(end_of(run) == End::Loss);
  CHECK(run.cause<hunt::Verdict::BadInput>().origin.operation.op == "log");
}

TEST_CASE("A sum of masks hides no overflow") {
  constexpr float kMask = -HUGE_VALF;
  for (const float low : {-1.0F, -2e38F}) {
    MadeUpRun run;
    const auto mask = [&](const std::vector<float>& values) { return run.call("fill", {}, values); };
    Operation sum = operation("add", {mask({kMask, 0, low}), mask({0, kMask, low})},
                              run.tensor({kMask, kMask, low + low}));
    sum.constants = {1.0};
    run.check(sum);
    CHECK(run.findings.size() == (low == -1 ? 0 : 1));
  }
}

TEST_CASE("A long history keeps exact values of a bounded number of steps") {
  std::vector<std::vector<double>> steps(20'000);
  for (int step = 0; step < 20'000; ++step) steps[step] = {static_cast<double>(step)};
  const History history = history_of(steps);
  REQUIRE(history.steps.size() == 129);
  CHECK(history.steps.front() == 0);
  CHECK(history.steps[history.steps.size() - 48] == 20'000 - 48);
  for (std::size_t i = 0; i < history.steps.size(); ++i) {
    CHECK(history.series.front().largest[i] == static_cast<double>(history.steps[i]));
    if (i != 0) CHECK(history.steps[i] - history.steps[i - 1] < 20'000 / 4);
  }
  CHECK(hunt::growth_in(history).grown == 0);
}

TEST_CASE("What grew is ordered by when it left its usual size for good") {
  std::vector<std::vector<double>> steps(60);
  const auto rising = [](int step, int from) { return step < from ? 1 : std::pow(10.0, step - from + 1); };
  for (int step = 0; step < 60; ++step)
    steps[step] = {rising(step, 55), step == 20 ? 1e9 : 1, rising(step, 50)};
  const hunt::Growth growth = hunt::growth_in(history_of(steps));
  REQUIRE(growth.curves.size() == 2);
  CHECK(growth.curves[0].series.name == "3");
  CHECK(growth.curves[0].since == 50);
  CHECK(growth.curves[1].since == 55);
}

}  // namespace tensorloupe::test
