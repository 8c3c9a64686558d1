// No result may need a long double that is wider than a double, so no expected value here does. Each comes
// from 128-bit integers, from a power of two, or from Python's decimal module.
#include <catch2/catch.hpp>
#include <cfloat>

#include "core/dtype/encode.h"
#include "core/scan/comparison/compare.h"
#include "core/scan/statistics/matches.h"
#include "core/scan/statistics/plotted.h"
#include "core/scan/statistics/statistics.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {
namespace {

Wide power_of_two(int exponent) {
  Wide power = 1;
  for (int i = 0; i < std::abs(exponent); ++i) power = power * (exponent < 0 ? 0.5 : 2);
  return power;
}

double nearest(const Wide& value) { return static_cast<double>(value); }

template <class T>
Tally tally_in(const std::vector<T>& values, std::string_view dtype) {
  Job job(nullptr, 1);
  return tally_of(view_of(values, dtype), job);
}

Comparison compared(const TensorView& actual, const TensorView& expected, Tolerance tolerance = {}) {
  Job job(nullptr, 1);
  return compare(actual, expected, tolerance, job);
}

}  // namespace

TEST_CASE("a Wide is exact where 128-bit integers are, at any scale") {
  const Wide scale = power_of_two(GENERATE(0, 200, 460, 2048, -300, -2148));
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const auto draw = [&](int bits) {
      return random.between(INT64_MIN, INT64_MAX) >> random.between(64 - bits, 63);
    };
    const std::int64_t a = draw(64);
    const auto b = static_cast<std::uint64_t>(draw(64));
    const std::int64_t x = draw(53);
    const std::int64_t y = draw(53) | 1;
    CAPTURE(a, b, x, y);
    const Wide difference = ((a * scale) - (b * scale)) / scale;
    const Int128 exact = Int128{a} - b;
    REQUIRE(nearest(difference) == static_cast<double>(exact));
    REQUIRE(nearest(difference - nearest(difference)) ==
            static_cast<double>(exact - static_cast<Int128>(static_cast<double>(exact))));
    REQUIRE((a * scale < b * scale) == (exact < 0));
    REQUIRE((a * scale < (a * scale) + scale));

    const Wide product = (x * scale) * y / scale;
    REQUIRE((product == Int128{x} * y));
    REQUIRE(nearest(product - nearest(product)) ==
            static_cast<double>((Int128{x} * y) - static_cast<Int128>(static_cast<double>(Int128{x} * y))));
    REQUIRE(nearest(x * scale / (y * scale)) == static_cast<double>(x) / static_cast<double>(y));
    REQUIRE(nearest(sqrt(std::abs(x) * scale * scale) / scale) == std::sqrt(std::abs(x)));
    // A root and a quotient have about 104 bits.
    const Wide root = sqrt(b * scale);
    REQUIRE((abs((root * root / scale) - b) <= Wide(b) * 0x1p-100));
    REQUIRE((abs((Wide(a) / y * y) - a) <= abs(Wide(a)) * 0x1p-100));
  }
}

TEST_CASE("a Wide has the ends and the special values of a float64") {
  for (const double value : {DBL_MAX, -DBL_MAX, DBL_MIN, DBL_TRUE_MIN, 0x1p256, 0x1p-256, 0.0, HUGE_VAL})
    CHECK(nearest(value) == value);
  CHECK(std::signbit(nearest(Wide(-0.0) * 3)));
  CHECK(nearest(Wide(DBL_MAX) * 2) == HUGE_VAL);
  CHECK(nearest(Wide(DBL_TRUE_MIN) / 4) == 0);
  CHECK((Wide(DBL_TRUE_MIN) * DBL_TRUE_MIN > 0));
  CHECK((Wide(DBL_MAX) * DBL_MAX * DBL_MAX < HUGE_VAL));
  CHECK((Wide(DBL_MAX) * DBL_MAX + -HUGE_VAL == -HUGE_VAL));
  CHECK(std::isnan(nearest(Wide(0) * HUGE_VAL)));
  CHECK(nearest(sqrt(Wide(0))) == 0);
  CHECK(nearest((Wide(1) + 0x1p-63).rounded() - 1) == 0x1p-63);
  CHECK(nearest((Wide(1) - 0x1p-64).rounded() - 1) == -0x1p-64);
  CHECK(nearest((Wide(1) + 0x1p-65).rounded() - 1) == 0);

  CHECK(nearest(log(Wide(3))) == 0x1.193ea7aad030bp+0);
  CHECK(nearest(log(Wide(1) + 0x1p-70)) == 0x1p-70);
  CHECK(nearest(log(3 * power_of_two(2000))) == 0x1.5ad92679f07d4p+10);
  CHECK(nearest(log(7 * power_of_two(-2100))) == -0x1.6b6a715c807d1p+10);
}

TEST_CASE("moments are right from the subnormals to the largest float64") {
  const int exponent = GENERATE(-1074, -600, 0, 600, 1003);
  const std::size_t count = GENERATE(7, 20000);
  Random random(2);
  std::vector<double> values(count);
  Int128 sum = 0;
  Int128 squares = 0;
  for (double& value : values) {
    const std::int64_t integer = random.between(1 << 19, 1 << 20);
    sum += integer;
    squares += Int128{integer} * integer;
    value = std::ldexp(integer, exponent);
  }
  const auto scaled = [&](double value) {
    return Approx(std::ldexp(value, exponent)).epsilon(1e-14).margin(DBL_TRUE_MIN);
  };
  const Tally found = tally_in(values, "float64");
  const Dtype& dtype = dtype_named("float64");
  CHECK(found.sum(dtype) == Scalar(std::ldexp(static_cast<double>(sum), exponent)));
  CHECK(to_double(found.mean(dtype).value_or(0.0)) == scaled(static_cast<double>(sum) / count));
  CHECK(found.standard_deviation().value_or(0) ==
        scaled(std::sqrt(static_cast<double>((squares * count) - (sum * sum))) / count));
  if (exponent < 1000) CHECK(found.l2() == scaled(std::sqrt(static_cast<double>(squares))));
}

TEST_CASE("a sum keeps what is left when large values cancel") {
  const Dtype& dtype = dtype_named("float64");
  CHECK(tally_in<double>({DBL_MAX, DBL_MAX, -DBL_MAX, -DBL_MAX, DBL_TRUE_MIN}, "float64").sum(dtype) ==
        Scalar(DBL_TRUE_MIN));
  std::vector<double> apart(3000000);
  std::tie(apart.front(), apart[1500000], apart.back()) = std::tuple(0x1p90, 1.0, -0x1p90);
  CHECK(tally_in(apart, "float64").sum(dtype) == Scalar(1.0));
}

TEST_CASE("complex values go by magnitudes that a float64 cannot square") {
  const double unit = GENERATE(DBL_TRUE_MIN, 1.0, 0x1p990);
  const double large = 0x1p30 * unit;
  const Tally found = tally_in<Complex>(
      {{large, unit}, {0, 3 * unit}, {large, 2 * unit}, {unit, 2 * unit}, {large, 0}}, "complex128");
  CHECK(found.min.value_or(Element{}).index == 3);
  CHECK(found.max.value_or(Element{}).index == 2);
}

// A short tensor and a long one take different paths.
TEST_CASE("a diff of 64-bit integers misses no difference of 1") {
  const std::size_t count = GENERATE(3, 1000);
  std::vector<std::uint64_t> actual(count, UINT64_MAX);
  std::vector<std::uint64_t> expected = actual;
  expected[1] -= 1;
  const Discrepancy found = compared(view_of(actual, "uint64"), view_of(expected, "uint64")).discrepancy;
  CHECK(std::tuple(found.mismatches.count, found.worst, nearest(found.max_abs)) == std::tuple(1, 1, 1));

  std::vector<std::int64_t> odd(count, std::int64_t{1} << 60);
  odd[2] += 1;
  const TensorView view = view_of(odd, "int64");
  for (const TensorView& even : {view_of(std::vector(count, 0x1p60), "float64"),
                                 view_of(std::vector(count, Complex(0x1p60)), "complex128")}) {
    const Discrepancy mixed = compared(view, even).discrepancy;
    CHECK(std::tuple(mixed.mismatches.count, mixed.mismatches.first) == std::tuple(1, 2));
  }
  const TensorView zeros = view_of(std::vector<std::int64_t>(count), "int64");
  CHECK(compared(view, zeros).discrepancy.worst == 2);
  CHECK(compared(view, zeros, {.atol = 0x1p60}).discrepancy.mismatches.count == 1);

  CHECK(error_of(INT64_MIN, UINT64_MAX) == -0x1.8p64);
  CHECK(error_of(UINT64_MAX - 3, UINT64_MAX) == -3);
  CHECK(error_of(INT64_MAX, 0x1p63) == -1);
}

TEST_CASE("the measures of a diff do not depend on a power of two") {
  const int exponent = GENERATE(-1074, -500, 0, 500, 1021);
  const std::size_t count = GENERATE(2, 1000);
  std::vector<double> actual(count);
  std::vector<double> expected(count);
  for (std::size_t i = 0; i < count; ++i) {
    actual[i] = std::ldexp(i % 2 == 0 ? -4 : 3, exponent);
    expected[i] = std::ldexp(i % 2 == 0 ? 4 : 3, exponent);
  }
  const Comparison found = compared(view_of(actual, "float64"), view_of(expected, "float64"));
  CHECK(found.discrepancy.mismatches.count == std::ssize(actual) / 2);
  CHECK(found.mean_abs() == std::ldexp(4, exponent));
  CHECK(nearest(found.discrepancy.max_rel) == 2);
  CHECK(found.relative_l2() == 8.0 / 5);
  CHECK(found.cosine() == -7.0 / 25);
  CHECK(found.snr_decibels().value_or(0) == Approx(20 * std::log10(5.0 / 8)).epsilon(1e-15));
}

TEST_CASE("a test of elements tells neighbouring 64-bit integers apart") {
  using enum ElementTest::Kind;
  Job job(nullptr, 1);
  const TensorView integers =
      view_of<std::int64_t>({INT64_MIN, INT64_MIN + 1, -2, INT64_MAX - 1, INT64_MAX}, "int64");
  CHECK(count_matches(integers, {Equal, false, INT64_MAX}, job) == 1);
  CHECK(count_matches(integers, {Equal, true, INT64_MAX}, job) == 2);
  CHECK(count_matches(integers, {AtLeast, true, 0x1p63}, job) == 1);
  CHECK(count_matches(integers, {Less, false, 0x1p63}, job) == 5);
  CHECK(count_matches(integers, {Greater, false, -2.5}, job) == 3);
  CHECK(count_matches(integers, {AtMost, false, -1.5}, job) == 3);
  CHECK(count_matches(integers, {Greater, false, -HUGE_VAL}, job) == 5);
  CHECK(count_matches(integers, {Nonfinite}, job) == 0);

  const TensorView complexes = view_of<Complex>(
      {{DBL_MAX, DBL_MAX}, {3 * DBL_TRUE_MIN, 4 * DBL_TRUE_MIN}, {1, 0x1p-30}, {HUGE_VAL, 0}, {0, 0}},
      "complex128");
  CHECK(count_matches(complexes, {Inf}, job) == 1);
  CHECK(count_matches(complexes, {Greater, true, DBL_MAX}, job) == 2);
  CHECK(count_matches(complexes, {Equal, true, 5 * DBL_TRUE_MIN}, job) == 1);
  CHECK(count_matches(complexes, {Greater, true, 1.0}, job) == 3);
  CHECK(count_matches(complexes, {Less, true, HUGE_VAL}, job) == 4);
}

TEST_CASE("a 64-bit integer is encoded with one rounding") {
  const auto encoded = [](std::string_view name, const Scalar& value) {
    std::array<std::byte, 8> element{};
    const Fit fit = encode(dtype_named(name), value, element.data());
    return std::pair(fit, dtype_named(name).decode(element.data()));
  };
  // By way of a float64, the last 1 would be lost, and the tie would go down.
  const std::int64_t over_tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 36) + 1;
  CHECK(encoded("float32", over_tie) == std::pair(Fit::Rounded, Scalar(0x1p60 + 0x1p37)));
  CHECK(encoded("float64", INT64_MAX) == std::pair(Fit::Rounded, Scalar(0x1p63)));
  CHECK(encoded("uint64", INT64_MAX) == std::pair(Fit::Exact, Scalar(UINT64_MAX / 2)));
  CHECK(encoded("int64", UINT64_MAX / 2) == std::pair(Fit::Exact, Scalar(INT64_MAX)));
  CHECK(encoded("int64", 0x1p63).first == Fit::Impossible);
  CHECK(encoded("int64", -0x1p63) == std::pair(Fit::Exact, Scalar(INT64_MIN)));
}

}  // namespace tensorloupe::test
