#include <catch2/catch.hpp>
#include <numeric>

#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/passes.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {
namespace {

std::vector<std::int32_t> counting(std::int64_t count) {
  std::vector<std::int32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

}  // namespace

TEST_CASE("gathering any strides gives the elements in C order") {
  Random random(2);
  const TensorView storage = view_of(counting(600000), "int32");
  for (int round = 0; round < 300; ++round) {
    const TensorView view = random.view_into(storage, random.one_of({4, 30, 3000}));
    CAPTURE(round);
    REQUIRE((read_edge_items(view, {}).values == elements_of(view)));
  }
}

TEST_CASE("a walk visits each element once, and knows its index") {
  Random random(3);
  const TensorView storage = view_of(counting(100000), "int32");
  for (int round = 0; round < 200; ++round) {
    const TensorView view = random.view_into(storage, 9);
    const std::vector<Scalar> expected = elements_of(view);
    const Walk walk = Walk::in_memory_order(view, random.between(1, 400));
    std::vector<std::int64_t> indices;
    for (std::int64_t number = 0; number < walk.block_count(); ++number) {
      const Block block = walk.block(number);
      REQUIRE(block.first_position == std::ssize(indices));
      for (const Scalar& value : elements_of(view.with(block.address, block.axes))) {
        indices.push_back(walk.index_at(std::ssize(indices)));
        if (value != expected.at(indices.back())) FAIL("round " << round << ", index " << indices.back());
      }
    }
    std::ranges::sort(indices);
    REQUIRE(std::ranges::adjacent_find(indices) == indices.end());
    REQUIRE(std::ssize(indices) * walk.repeats() == view.element_count());
  }
}

TEST_CASE("printing reads only the edges") {
  const auto memory = std::make_shared<CountingMemory>(bytes_of(counting(1000000)));
  const TensorView view(memory, BufferMemory::kStart, dtype_named("int32"),
                        packed_axes({1000, 1000}, 4, Order::C));
  const EdgeItems items = read_edge_items(view, 3);
  CHECK(items.values.back() == Scalar(std::int64_t{999999}));
  CHECK(memory->bytes_read == 36 * sizeof(std::int32_t));
  CHECK(memory->reads <= 12);
}

TEST_CASE("a transposed scan reads each byte once, in large pieces") {
  const auto memory = std::make_shared<CountingMemory>(bytes_of(counting(1000000)));
  const TensorView view(memory, BufferMemory::kStart, dtype_named("int32"),
                        packed_axes({1000, 1000}, 4, Order::F));
  Job job(nullptr, 1);
  CHECK(tally_of(view, job).count == 1000000);
  CHECK(memory->bytes_read == view.byte_count());
  CHECK(memory->reads <= 16);
}

TEST_CASE("a fault in mid-scan is an error with its address, from any thread") {
  const auto memory = std::make_shared<BufferMemory>(Machine{}, std::vector<std::byte>(8 << 20));
  memory->withhold(0x500000, 1, Fault::Reason::Unmapped);
  const TensorView view(memory, BufferMemory::kStart, dtype_named("float32"), {{2 << 20, 4}});
  Job job(nullptr, GENERATE(1, 4));
  CHECK_THROWS_WITH(tally_of(view.opened(), job), Catch::StartsWith("cannot read memory at 0x501000"));
}

TEST_CASE("a long scan shows progress, stops on Ctrl-C, and clears its line") {
  struct Impatient final : Console {
    bool interrupted() override { return !shown.empty(); }
    void show_progress(const std::string& text) override { shown.push_back(text); }
    bool supports_unicode() override { return false; }
    Terminal terminal() override { return {}; }
    std::vector<std::string> shown;
  } console;
  {
    // Overlapping windows: 10^12 elements in 8 MB.
    const TensorView storage = view_of(counting(2000000), "int32");
    Job job(&console, 2);
    CHECK_THROWS_WITH(tally_of(storage.with(storage.address(), {{1000000, 4}, {1000000, 4}}), job),
                      "interrupted");
  }
  REQUIRE(console.shown.size() == 2);
  CHECK_THAT(console.shown.front(), Catch::Contains("Ctrl-C"));
  CHECK(console.shown.back().find_first_not_of("\r ") == std::string::npos);
}

TEST_CASE("a view cannot be made invalid") {
  const TensorView base = view_of(counting(4), "int32");
  constexpr std::int64_t kHuge = std::int64_t{1} << 62;
  CHECK_THROWS_WITH(base.with(base.address(), {{-1, 4}}), Catch::Contains("negative"));
  CHECK_THROWS_WITH(base.with(base.address(), {{kHuge, 0}}), Catch::Contains("overflows"));
  CHECK_THROWS_WITH(base.with(base.address(), {{kHuge, 0}, {0, 0}, {kHuge, 0}}),
                    Catch::Contains("overflows"));
  CHECK_THROWS_WITH(base.with(base.address(), {{3, kHuge}}), Catch::Contains("overflows"));
  CHECK_THROWS_WITH(base.with(base.address(), {{2, INT64_MIN}}), Catch::Contains("overflows"));
  CHECK_THROWS_WITH(base.with(base.address(), {{2, -0x2000}}), Catch::Contains("address space"));
  CHECK_THROWS_WITH(base.with({UINT64_MAX - 1}, {}), Catch::Contains("address space"));
  CHECK_THROWS_WITH(base.with({}, {}), Catch::Contains("null"));
  CHECK_THROWS_WITH(base.with(base.address(), Axes(65, {1, 0})), Catch::Contains("rank 65"));
  CHECK(base.with({}, {{0, 4}}).element_count() == 0);
}

}  // namespace tensorloupe::test
