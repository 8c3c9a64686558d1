#include <catch2/catch.hpp>
#include <map>

#include "core/scan/statistics/statistics.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {
namespace {

Tally tally(const TensorView& view, std::int64_t threads = 1) {
  Job job(nullptr, threads);
  return tally_of(view, job);
}

template <class T>
T present(const std::optional<T>& value) {
  if (!value) throw std::logic_error("the value is absent");
  return *value;
}

Approx exactly(double value) { return Approx(value).epsilon(1e-13); }

template <class Matches>
std::optional<std::int64_t> first_where(const std::vector<Scalar>& elements, const Matches& matches) {
  const auto found = std::ranges::find_if(elements, matches, to_double);
  return found == elements.end() ? std::nullopt : std::optional(found - elements.begin());
}

}  // namespace

TEST_CASE("the variance of values near 1e9 that differ by 1") {
  // Alternating, the spread is within each block; in halves, it is all between blocks.
  const std::int64_t run = GENERATE(1, 500000);
  std::vector<double> values(1000000);
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = 1e9 + 0.125 + static_cast<double>(i / run % 2);
  const Tally found = tally(view_of(values, "float64"));
  CHECK(present(found.standard_deviation()) == exactly(0.5));
  CHECK(to_double(present(found.mean(dtype_named("float64")))) == 1e9 + 0.625);
}

TEST_CASE("int64 and uint64 are exact beyond 2^53") {
  constexpr std::int64_t kBig = (std::int64_t{1} << 60) + 1;
  const Tally found = tally(view_of<std::int64_t>({kBig + 1, kBig, kBig + 2, kBig + 1}, "int64"));
  CHECK(present(found.min).value == Scalar(kBig));
  CHECK(present(found.max).value == Scalar(kBig + 2));
  CHECK(found.sum(dtype_named("int64")) == Scalar(std::uint64_t{(4 * kBig) + 4}));
  CHECK(present(found.standard_deviation()) == exactly(std::sqrt(0.5)));

  const Tally ends = tally(view_of<std::int64_t>({INT64_MAX, INT64_MIN}, "int64"));
  CHECK(ends.sum(dtype_named("int64")) == Scalar(std::int64_t{-1}));
  CHECK(present(ends.standard_deviation()) == exactly(0x1p63));

  const Tally top = tally(view_of<std::uint64_t>({UINT64_MAX, UINT64_MAX - 2}, "uint64"));
  CHECK(present(top.min).value == Scalar(std::uint64_t{UINT64_MAX - 2}));
  CHECK(top.sum(dtype_named("uint64")) == Scalar(0x1p65));
  CHECK(present(top.standard_deviation()) == 1);
}

TEST_CASE("squares neither overflow nor underflow") {
  const double scale = GENERATE(1e300, 1e-300);
  const Tally found = tally(view_of<double>({3 * scale, -4 * scale, std::nan("")}, "float64"));
  CHECK(found.l2() == exactly(5 * scale));
  CHECK(present(found.standard_deviation()) == exactly(3.5 * scale));
}

TEST_CASE("indices name the first element in C order, whatever the layout") {
  Random random(4);
  std::vector<float> values(100000);
  for (float& value : values) value = static_cast<float>(random.between(-30, 30));
  for (int i = 0; i < 600; ++i) values[random.between(0, 99999)] = random.one_of({NAN, INFINITY, -INFINITY});
  const TensorView storage = view_of(values, "float32");
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    const TensorView view = random.view_into(storage, random.one_of({5, 150}));
    const std::vector<Scalar> elements = elements_of(view);
    const Tally found = tally(view);
    std::vector<double> finite;
    for (const Scalar& element : elements) {
      if (std::isfinite(to_double(element))) finite.push_back(to_double(element));
    }
    REQUIRE(found.count == std::ssize(elements));
    REQUIRE(found.finite() == std::ssize(finite));
    REQUIRE(found.zeros == std::ranges::count(finite, 0));
    REQUIRE(found.first_nan == first_where(elements, [](double x) { return std::isnan(x); }));
    REQUIRE(found.first_neginf == first_where(elements, [](double x) { return x == -HUGE_VAL; }));
    std::vector<Scalar> numbers = elements;
    std::erase_if(numbers, is_nan);
    const std::int64_t ends_length = std::min(std::ssize(numbers), kEndValues);
    Job job(nullptr, 1);
    REQUIRE((first_values(view, found, job) == std::vector(numbers.begin(), numbers.begin() + ends_length)));
    REQUIRE((last_values(view, found, job) == std::vector(numbers.end() - ends_length, numbers.end())));
    if (finite.empty()) continue;
    const auto ends = std::ranges::minmax(finite);
    REQUIRE(present(found.min).index == first_where(elements, [&](double x) { return x == ends.min; }));
    REQUIRE(present(found.max).index == first_where(elements, [&](double x) { return x == ends.max; }));
  }
}

TEST_CASE("the result does not depend on the number of threads") {
  Random random(5);
  std::vector<float> values(3000000);
  for (float& value : values) value = static_cast<float>(random.between(-99999, 99999)) / 1000;
  const TensorView view = view_of(values, "float32", {1000, 3000}, Order::F);
  const auto fields = [](const Tally& t) {
    return std::tuple(t.real.sum, t.real.spread, present(t.min).index);
  };
  const Tally alone = tally(view, 1);
  for (const int threads : {2, 3, 8}) CHECK(fields(tally(view, threads)) == fields(alone));
}

TEST_CASE("the mode is exact even when its table is far too small") {
  Random random(6);
  std::vector<double> values(20000);
  std::map<double, std::int64_t> counts;
  for (double& value : values) ++counts[value = static_cast<double>(random.between(-4000, 4000)) / 8];
  const auto expected = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  const TensorView view = view_of(values, "float64");
  Job job(nullptr, 1);
  const Mode found = present(mode_of(view, tally(view), job, GENERATE(4096, 1 << 20)));
  CHECK(found.value == Scalar(expected->first));
  CHECK(found.count == expected->second);
}

TEST_CASE("the mode of many 4-byte values is exact, in one pass or in many") {
  Random random(7);
  const std::string dtype = GENERATE("float32", "int32", "uint32");
  // A few fill whole buckets. Among them are both zeros, and a NaN that is more frequent than any.
  std::vector<std::uint32_t> bits(40000);
  for (std::uint32_t& value : bits) {
    value = random.one_of<std::uint32_t>({0x3f800000, 0xbf800000, 0x7fc00000,
                                          static_cast<std::uint32_t>(random.between(0, 60) << 26)}) +
            random.between(0, 300);
  }
  std::fill_n(bits.begin(), 400, 0x7fc00000);
  if (GENERATE(false, true)) std::fill_n(std::fill_n(bits.begin() + 400, 60, 0), 60, 0x80000000);
  const TensorView view = view_of(bits, dtype);
  std::map<double, std::int64_t> counts;
  for (const Scalar& value : elements_of(view)) {
    if (std::isfinite(to_double(value))) ++counts[to_double(value)];
  }
  const auto expected = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  Job job(nullptr, 1);
  const Mode found = present(mode_of(view, tally(view), job, GENERATE(8192, 1 << 20)));
  CHECK(to_double(found.value) == expected->first);
  CHECK(found.count == expected->second);
}

TEST_CASE("the mode counts both zeros as one value, and skips what is not finite") {
  const TensorView view =
      view_of<float>({NAN, NAN, NAN, INFINITY, INFINITY, INFINITY, 5, -0.0F, 0, 5}, "float32");
  Job job(nullptr, 1);
  const Mode found = present(statistics_of(view, {}, job).mode);
  CHECK(found.value == Scalar(0.0));
  CHECK(found.count == 2);
}

TEST_CASE("a histogram spans the whole range of a float64") {
  constexpr double kMax = std::numeric_limits<double>::max();
  Job job(nullptr, 1);
  const Statistics found =
      statistics_of(view_of<double>({-kMax, -1, 1, 1, kMax}, "float64"), {.bins = 4}, job);
  CHECK(present(found.histogram).counts == Shape{1, 1, 2, 1});
}

TEST_CASE("a broadcast of 10^15 elements costs only its storage") {
  const TensorView storage = view_of<float>({NAN, 2, 7}, "float32");
  Job job(nullptr, 1);
  const Statistics found = statistics_of(storage.with(storage.address(), {{3, 4}, {1000000000000000, 0}}),
                                         {.mode = true, .bins = 2}, job);
  CHECK(found.tally.nan == 1000000000000000);
  CHECK(present(found.tally.max).index == 2000000000000000);
  CHECK(present(found.tally.standard_deviation()) == exactly(2.5));
  CHECK(found.first == std::vector<Scalar>(10, 2.0));
  CHECK(found.last == std::vector<Scalar>(10, 7.0));
  CHECK(present(found.mode).count == 1000000000000000);
}

}  // namespace tensorloupe::test
