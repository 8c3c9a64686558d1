#include <hwy/targets.h>

#include <catch2/catch.hpp>
#include <numeric>
#include <utility>

#include "core/dtype/encode.h"
#include "core/scan/kernels/plain_kernels.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {
namespace {

template <class Check>
void on_every_target(const Check& check) {
#ifdef HWY_COMPILE_ONLY_STATIC
  REQUIRE(HWY_STATIC_TARGET == HWY_NEON);
  check();
#else
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  REQUIRE_FALSE(targets.empty());
  for (const std::int64_t target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    CAPTURE(hwy::TargetName(target));
    check();
  }
#endif
}

void check_close(const kernels::Sums& found, const kernels::Sums& expected) {
  CHECK(found.linear == Approx(expected.linear).epsilon(1e-13).margin(1e-11));
  CHECK(found.squares == Approx(expected.squares).epsilon(1e-13));
}

auto fields(const kernels::Bounds& b) { return std::tuple(b.min, b.max, b.zeros, b.nan, b.posinf, b.neginf); }

template <class T>
void check_against_plain(std::span<const T> values) {
  const kernels::Sweep found = kernels::sweep(values);
  REQUIRE(fields(found.bounds) == fields(kernels::plain::bounds(values)));
  check_close(found.sums, kernels::plain::sums_about(values, 0));
  check_close(kernels::sums_about(values, 0.75), kernels::plain::sums_about(values, 0.75));
  for (const T wanted :
       {T{0}, T{1000}, std::numeric_limits<T>::quiet_NaN(), values.empty() ? T{1} : values.back()}) {
    REQUIRE(kernels::find(values, wanted) == kernels::plain::find(values, wanted));
  }
}

template <class Wide>
void check_widening(std::string_view name, void (*widen)(const std::byte*, std::span<Wide>)) {
  // Every 16-bit pattern, at an odd length.
  std::vector<std::uint16_t> patterns(65536 + 6);
  std::iota(patterns.begin(), patterns.end(), 0);
  const std::vector<std::byte> bytes = bytes_of(patterns);
  const Dtype& dtype = dtype_named(name);
  std::vector<Wide> values((bytes.size() / dtype.byte_size) - 1);
  widen(&bytes[dtype.byte_size], values);
  std::size_t first_wrong = 0;
  for (; first_wrong < values.size(); ++first_wrong) {
    const double expected = to_double(dtype.decode(&bytes[(first_wrong + 1) * dtype.byte_size]));
    const double found = values[first_wrong];
    if (std::isnan(expected) ? !std::isnan(found) : found != expected) break;
  }
  CAPTURE(name);
  CHECK(first_wrong == values.size());
}

}  // namespace

TEMPLATE_TEST_CASE("differences agree with a plain loop on every target", "", float, double) {
  on_every_target([&] {
    Random random(2);
    // One longer at the front, so that no load is aligned.
    std::vector<TestType> actual(193);
    std::vector<TestType> expected(193);
    std::array<std::uint64_t, 3> marks{};
    kernels::Differences sums;
    std::uint64_t steps = 0;
    for (std::size_t i = 1; i < actual.size(); ++i) {
      expected[i] = random.one_of({0.0, 1e-6, 1.0, 1e6}) * random.normal();
      actual[i] = expected[i] + (random.one_of({0.0, 1e-6, 1.0}) * random.normal());
      const double size = std::abs(expected[i]);
      const double error = std::abs(double{actual[i]} - expected[i]);
      const bool is_far = error > 1e-7 + (1e-3 * size);
      marks[(i - 1) / 64] |= std::uint64_t{is_far} << ((i - 1) % 64);
      sums.errors += error;
      sums.products += double{actual[i]} * expected[i];
      sums.max_abs = std::max(sums.max_abs, error);
      sums.max_rel = std::max(sums.max_rel, size == 0 ? 0 : error / size);
      sums.worst = std::max(sums.worst, is_far ? error : 0);
      steps = std::max(steps, kernels::plain::steps_apart<TestType>(actual[i], expected[i], 0x1p-14));
      REQUIRE(kernels::most_steps_apart(std::span(std::as_const(actual)).subspan(1, i),
                                        std::span(std::as_const(expected)).subspan(1, i),
                                        TestType{0x1p-14}) == steps);
    }
    std::array<std::uint64_t, 3> found_marks{};
    const kernels::Differences found =
        kernels::differences(&actual[1], &expected[1], found_marks, {1e-3, 1e-7});
    CHECK(found_marks == marks);
    CHECK(std::tuple(found.max_abs, found.max_rel, found.worst) ==
          std::tuple(sums.max_abs, sums.max_rel, sums.worst));
    check_close({found.errors, found.products}, {sums.errors, sums.products});
  });
}

TEMPLATE_TEST_CASE("the sweep agrees with a plain loop on every target", "", float, double) {
  constexpr TestType kInfinity = std::numeric_limits<TestType>::infinity();
  constexpr TestType kNan = std::numeric_limits<TestType>::quiet_NaN();
  on_every_target([&] {
    Random random(1);
    for (std::size_t length = 0; length <= 140; ++length) {
      CAPTURE(length);
      // One longer at the front, so that no load is aligned; and exact at the back, for ASan.
      std::vector<TestType> storage(length + 1);
      const std::span values = std::span(storage).subspan(1);
      for (TestType& value : values) value = static_cast<TestType>(random.normal());
      check_against_plain<TestType>(values);

      // A lone special value must be noticed wherever it is.
      for (TestType& value : values) {
        const TestType before = std::exchange(value, random.one_of({kNan, kInfinity, -kInfinity}));
        check_against_plain<TestType>(values);
        value = before;
      }
      for (TestType& value : values)
        value = random.one_of<TestType>({value, 0, -0.0, kNan, kInfinity, -kInfinity});
      check_against_plain<TestType>(values);
    }
  });
}

TEST_CASE("a sweep of stored elements agrees with a plain loop on every target") {
  using enum kernels::Stored;
  using Case = std::pair<const char*, kernels::Stored>;
  const Case chosen = GENERATE(Case("f64", Float64), Case("f32", Float32), Case("f16", Float16),
                               Case("bf16", Bfloat16), Case("e5m2", E5M2), Case("e4m3fn", E4M3Fn),
                               Case("i8", Int8), Case("u8", Uint8), Case("i64", Int64));
  const Dtype& dtype = dtype_named(chosen.first);
  int served = 0;
  on_every_target([&] {
    Random random(2);
    for (int round = 0; round < 40; ++round) {
      // The first is as long as can be, and for bytes has the greatest sum.
      std::vector<std::byte> bytes(round == 0 ? kernels::kSweepBytes
                                              : dtype.byte_size * kernels::kSweepStep * random.between(1, 3));
      std::vector<double> values;
      for (std::size_t at = 0; at < bytes.size(); at += dtype.byte_size) {
        const double usual =
            round == 0 ? (dtype.kind == NumberKind::Unsigned ? 255 : 127)
                       : static_cast<double>(random.between(-120, 120)) / (dtype.is_integer() ? 1 : 512);
        const bool is_special = round % 2 == 1 && random.between(0, 60) == 0;
        encode(dtype,
               is_special ? random.one_of({std::nan(""), HUGE_VAL, -HUGE_VAL, -0.0, 0x1p62, -0x1p52}) : usual,
               &bytes[at]);
        values.push_back(to_double(dtype.decode(&bytes[at])));
      }
      const auto found = kernels::sweep_stored(chosen.second, bytes, round % 4 < 2);
      if (!found) continue;
      ++served;
      CAPTURE(dtype.name, round);
      REQUIRE(fields(found->bounds) == fields(kernels::plain::bounds<double>(values)));
      check_close(found->sums, kernels::plain::sums_about<double>(values, 0));
    }
  });
  CHECK(served >= 20);
}

TEST_CASE("widening agrees with the dtype table on every target") {
  on_every_target([] {
    check_widening("bool", kernels::widen_bool);
    check_widening("int8", kernels::widen_int8);
    check_widening("uint8", kernels::widen_uint8);
    check_widening("int16", kernels::widen_int16);
    check_widening("uint16", kernels::widen_uint16);
    check_widening("int32", kernels::widen_int32);
    check_widening("uint32", kernels::widen_uint32);
    check_widening("float16", kernels::widen_float16);
    check_widening("bfloat16", kernels::widen_bfloat16);
  });
}

}  // namespace tensorloupe::test
