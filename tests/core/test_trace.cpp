#include <catch2/catch.hpp>

#include "core/trace/alignment.h"
#include "core/trace/comparison.h"
#include "core/trace/writer.h"
#include "tests/core/folder.h"

namespace tensorloupe::test {
namespace {

ResolvedTensor tensor_of(float number) { return {.view = view_of<float>({number, 1}, "f32")}; }

// One event for each number.
Trace trace_of(const Path& folder, const std::vector<float>& numbers, bool with_values, Job& job) {
  TraceWriter writer(folder, true);
  writer.start();
  for (const float number : numbers) {
    const ResolvedTensor tensor = tensor_of(number);
    writer.write(measure_event(tensor, {.hit = writer.count() + 1}, job),
                 with_values ? &tensor.view : nullptr, job);
  }
  return {folder, std::nullopt, job};
}

}  // namespace

TEST_CASE("a tensor is compared with its record without a program") {
  const Folder folder;
  Job job(nullptr, 1);
  const Trace good = trace_of(folder.path, {2}, GENERATE(false, true), job);
  const auto differs = [&](float number, ToleranceOptions tolerance = {}) {
    const ResolvedTensor tensor = tensor_of(number);
    const TraceEvent event = parse_event(measure_event(tensor, {}, job));
    return compare_with_record(tensor, event.fingerprint, good.at(0), tolerance, job).kind ==
           TraceFinding::Kind::Different;
  };
  CHECK(!differs(2));
  CHECK(differs(2.5));
  CHECK(!differs(2.5, {.atol = 0.6}));
  CHECK(differs(4, {.atol = 0.6}));
}

TEST_CASE("the hits of a probe pair around an extra one, but never out of order") {
  using Records = std::vector<std::optional<std::int64_t>>;
  const Folder folder;
  Job job(nullptr, 1);
  const Trace good = trace_of(folder.path / "good", {10, 20, 30}, false, job);
  const auto records = [&](const std::vector<float>& numbers) {
    return align_runs(trace_of(folder.path / "new", numbers, false, job), good, job).records;
  };
  CHECK(records({10, 99, 30}) == Records{0, 1, 2});
  CHECK(records({10, 99, 20, 30}) == Records{0, std::nullopt, 1, 2});
  CHECK(records({10, 30}) == Records{0, 2});
  CHECK(records({10, 30, 20}) == Records{0, 2, std::nullopt});
}

TEST_CASE("a probe reads its own events of a shared trace, in the last run") {
  const Folder folder;
  Job job(nullptr, 1);
  TraceWriter writer(folder.path, false);
  writer.start();
  const Error error(ErrorKind::Null, "null", "");
  std::int64_t hit = 0;
  for (const auto& [launch, site] : {std::pair{7, "b"}, {9, ""}, {9, "b"}, {9, ""}})
    writer.write(failed_event(error, {writer.run_of(launch), ++hit, 0, site}), nullptr, job);
  CHECK(Trace(folder.path, std::nullopt, job).size() == 3);
  CHECK(Trace(folder.path, "a", job).size() == 2);
  const Trace second(folder.path, "b", job);
  REQUIRE(second.size() == 1);
  CHECK(second.at(0).place.hit == 3);
  CHECK(second.at(0).error == "null");
}

}  // namespace tensorloupe::test
