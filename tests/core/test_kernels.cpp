#include <catch2/catch.hpp>
#include <numeric>
#include <utility>

#include "core/dtype/encode.h"
#include "core/scan/kernels/integer_kernels.h"
#include "core/scan/kernels/plain_kernels.h"
#include "tests/core/fakes.h"
#include "tests/core/targets.h"

namespace tensorloupe::test {
namespace {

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

// Whether it was served.
bool check_sweep(const std::optional<kernels::Sweep>& found, std::span<const float> values) {
  if (!found) return false;
  REQUIRE(fields(found->bounds) == fields(kernels::plain::bounds(values)));
  long double linear = 0;
  long double squares = 0;
  for (const long double value : values) {
    linear += value;
    squares += value * value;
  }
  REQUIRE(std::abs(found->sums.linear - linear) <= 1e-15 * std::sqrt(squares * values.size()));
  REQUIRE(std::abs(found->sums.squares - squares) <= 1e-14 * squares);
  return true;
}

// In round 0 all are `extreme`. Later ones draw from a few, or from any.
std::vector<std::byte> drawn_bytes(std::size_t count, int round, std::uint8_t extreme, Random& random) {
  std::vector<std::byte> pool(round == 0 ? 1 : round % 2 == 0 ? 3 : 251, std::byte{extreme});
  for (std::byte& byte : std::span(pool).subspan(round == 0 ? 1 : 0))
    byte = static_cast<std::byte>(random.between(0, 255));
  std::vector<std::byte> bytes(count);
  for (std::byte& byte : bytes) byte = pool[random.between(0, std::ssize(pool) - 1)];
  return bytes;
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
        kernels::differences(&actual[1], &expected[1], found_marks, {1e-3, 1e-7}, 0);
    CHECK(found_marks == marks);
    CHECK(std::tuple(found.max_abs, found.max_rel, found.worst) ==
          std::tuple(sums.max_abs, sums.max_rel, sums.worst));
    check_close({found.errors, found.products}, {sums.errors, sums.products});
  });
}

TEST_CASE("errors and their bounds agree with a plain loop on every target") {
  const std::size_t count = GENERATE(1, 63, 64, 200);
  std::vector<double> expected(count);
  std::vector<double> actual(count);
  const std::vector<double> allowance(count, 1e-4);
  for (std::size_t i = 0; i < count; ++i) {
    const auto place = static_cast<double>(i);
    expected[i] = i % 7 == 5 ? -HUGE_VAL : i % 7 == 6 ? -1e9 : std::sin(place + 1) * (1 + place);
    actual[i] = expected[i] + (1e-3 * std::cos(3 * place));
  }
  std::vector<double> right(count);
  kernels::Excess plain;
  for (std::size_t i = 0; i < count; ++i) {
    const std::span block =
        std::span(expected).subspan(i / 64 * 64, std::min<std::size_t>(64, count - (i / 64 * 64)));
    double sum = 0;
    for (const double other : block) sum += other > -1e4 ? std::abs(other) : 0;
    const double own = std::isinf(expected[i]) ? 0 : std::abs(expected[i]);
    right[i] = std::max(1e-3 * own, 1e-4 * sum / static_cast<double>(block.size())) + 1e-5 + 1e-4;
    if (!std::isinf(expected[i]))
      plain.share = std::max(plain.share, std::abs(actual[i] - expected[i]) / right[i]);
    if (expected[i] > -1e4)
      plain.error_squares += std::pow(actual[i] - expected[i], 2), plain.expected_squares += own * own;
  }
  on_every_target([&] {
    std::vector<double> bounds(count);
    const auto found = [&](const std::vector<double>& values) {
      return kernels::excess(values.data(), expected.data(), allowance.data(), {1e-3, 1e-4, 1e-5, -1e4},
                             bounds);
    };
    const kernels::Excess excess = found(actual);
    CHECK_THAT(bounds, Catch::Approx(right).epsilon(1e-12));
    CHECK(excess.share == Approx(plain.share).epsilon(1e-12));
    CHECK(excess.error_squares == Approx(plain.error_squares).epsilon(1e-12));
    CHECK(excess.expected_squares == Approx(plain.expected_squares).epsilon(1e-12));
    std::vector<double> spoilt = actual;
    spoilt.back() = NAN;
    CHECK(std::isinf(found(spoilt).share));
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
  const Case chosen =
      GENERATE(Case("f64", Float64), Case("f32", Float32), Case("f16", Float16), Case("bf16", Bfloat16),
               Case("e5m2", E5M2), Case("i8", Int8), Case("u8", Uint8), Case("i64", Int64));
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

TEST_CASE("sweeps of 8 and 4 bits in integers agree with a plain loop on every target") {
  const Dtype& dtype = dtype_named(GENERATE("e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "int4", "uint4"));
  std::array<float, 256> value_of{};
  Levels levels{};
  for (std::size_t bits = 0; bits < value_of.size(); ++bits) {
    const auto stored = static_cast<std::byte>(bits);
    value_of[bits] = static_cast<float>(to_double(dtype.decode(&stored)));
    if (dtype.bits != 0) levels[bits % 16] = static_cast<std::int8_t>(value_of[bits]);
  }
  int served = 0;
  on_every_target([&] {
    Random random(3);
    for (int round = 0; round < 30; ++round) {
      CAPTURE(dtype.name, round);
      const std::int64_t size =
          round == 0 ? kernels::kSweepBytes : kernels::kSweepStep * random.between(1, 9);
      const std::vector<std::byte> bytes = drawn_bytes(size, round, 0xfe, random);
      std::vector<float> values;
      for (const std::byte byte : bytes) {
        values.push_back(value_of[std::to_integer<int>(byte)]);
        if (dtype.bits != 0) values.push_back(value_of[std::to_integer<int>(byte) >> 4]);
      }
      served += check_sweep(dtype.bits != 0 ? kernels::sweep_nibbles(levels, bytes)
                                            : kernels::sweep_e4m3(*dtype.format, bytes),
                            values)
                    ? 1
                    : 0;
    }
  });
  CHECK(served >= 15);
}

TEST_CASE("a sweep of quantized groups agrees with the decoded values on every target") {
  for (const std::string& name : dtype_names()) {
    const BlockFormat* const format = dtype_named(name).block;
    if (format == nullptr) continue;
    constexpr std::int64_t kCount = 512;
    const std::int64_t blocks = kCount / format->elements;
    int served = 0;
    on_every_target([&] {
      Random random(4);
      for (int round = 0; round < 40; ++round) {
        CAPTURE(name, round);
        std::vector<std::byte> bytes = drawn_bytes(blocks * format->bytes, round, 0x80, random);
        // Scales that are alike or 0, as real ones are.
        for (std::size_t at = 1; round % 4 == 1 && at < bytes.size(); at += 2)
          bytes[at] =
              random.one_of({std::byte{}, std::byte{0x04}, std::byte{0x84}}) | (bytes[at] & std::byte{3});
        const auto* const first = reinterpret_cast<const std::uint8_t*>(bytes.data());
        std::vector<float> values(kCount);
        format->decode(first, blocks, values.data());
        const kernels::Bounds bounds = kernels::plain::bounds<float>(values);
        if (format->is_finite(first, blocks)) REQUIRE(bounds.nan + bounds.posinf + bounds.neginf == 0);

        std::vector<std::int8_t> codes(kCount);
        std::vector<float> numbers(kCount / 8);
        const Groups groups{codes.data(), numbers.data(), &numbers[kCount / 16]};
        if (!format->grouping || !format->grouping->unpack(first, blocks, groups)) continue;
        served +=
            check_sweep(kernels::sweep_groups(*format->grouping, groups, kCount / format->grouping->size),
                        values)
                ? 1
                : 0;
      }
    });
    CAPTURE(name);
    CHECK((served >= 10) == format->grouping.has_value());
  }
}

TEST_CASE("a lone value is noticed among floats' bits on every target") {
  const Dtype& dtype =
      dtype_named(GENERATE("f64", "f32", "f16", "bf16", "e5m2", "e4m3fn", "e5m2fnuz", "e8m0"));
  const std::int64_t size = dtype.byte_size;
  const auto bits_of = [&](double value) {
    std::array<std::byte, 8> element{};
    encode(dtype, value, element.data());
    return std::bit_cast<std::uint64_t>(element);
  };
  on_every_target([&] {
    for (const double lone : {std::nan(""), -HUGE_VAL, 64.0, 0.25, -0.5}) {
      for (const std::int64_t at : {0, 70, 298}) {
        CAPTURE(dtype.name, lone, at);
        std::vector<std::byte> bytes(299 * size);
        for (std::int64_t i = 0; i < 299; ++i) encode(dtype, i == at ? lone : 2.0, &bytes[i * size]);
        const double stored = to_double(dtype.decode(&bytes[at * size]));
        REQUIRE(kernels::is_all_finite(*dtype.format, size, bytes) == std::isfinite(stored));
        if (dtype.format == &kE8M0 || !std::isfinite(lone)) continue;
        REQUIRE(kernels::extreme_bits(size, bytes) ==
                std::pair(bits_of(std::min(lone, 2.0)), bits_of(std::max(lone, 2.0))));
      }
    }
  });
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
