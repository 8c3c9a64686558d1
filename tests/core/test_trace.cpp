#include <catch2/catch.hpp>

#include "core/trace/comparison.h"
#include "core/trace/writer.h"
#include "tests/core/folder.h"

namespace tensorloupe::test {
namespace {

// One event for each number.
Trace trace_of(const Path& folder, const std::vector<float>& numbers, bool with_values, Job& job) {
  TraceWriter writer(folder, true);
  writer.start();
  for (const float number : numbers) {
    const auto memory = std::make_shared<BufferMemory>(Machine{}, bytes_of<float>({number, 1}));
    const ResolvedTensor tensor{.view = {memory, BufferMemory::kStart, dtype_named("f32"), {{2, 4}}}};
    writer.write(measure_event(tensor, {.hit = writer.count() + 1}, job),
                 with_values ? &tensor.view : nullptr, job);
  }
  return {folder, std::nullopt, job};
}

}  // namespace

TEST_CASE("two traces are compared without a program") {
  const Folder folder;
  Job job(nullptr, 1);
  const bool with_values = GENERATE(false, true);
  const Trace good = trace_of(folder.path / "good", {1, 2, 3}, with_values, job);
  const auto first = [&](const std::vector<float>& numbers, ToleranceOptions tolerance = {}) {
    const Trace run = trace_of(folder.path / "new", numbers, with_values, job);
    for (std::int64_t i = 0; i < run.size(); ++i) {
      if (TraceComparison{tolerance}.check(run.at(i), good.at(i), job).kind == TraceFinding::Kind::Different)
        return i;
    }
    return std::int64_t{-1};
  };
  CHECK(first({1, 2, 3}) == -1);
  CHECK(first({1, 2.5, 4}) == 1);
  CHECK(first({1, 2.5, 5}, {.atol = 0.6}) == 2);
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
