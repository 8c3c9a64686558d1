#include <numeric>

#include "core/base/radix_sort.h"
#include "core/dtype/encode.h"
#include "core/scan/engine/block_reader.h"
#include "core/scan/kernels/code_kernels.h"
#include "core/scan/kernels/kernels.h"
#include "core/scan/kernels/math_kernels.h"
#include "tests/core/fakes.h"
#include "tests/core/targets.h"

namespace tensorloupe::test {
namespace {

std::vector<double> doubles_of_any_size(Random& random) {
  std::vector<double> values{0,      -0.0,   1,         NAN,   HUGE_VAL,    -HUGE_VAL,
                             5e-324, 1e-310, 706.9,     709,   710,         -707,
                             -745.1, -747,   65519.999, 65520, 1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40};
  for (int i = 0; i < 1000; ++i)
    values.insert(values.end(), {random.normal(), 300 * random.normal(), 1 + (random.normal() / 1e9),
                                 std::bit_cast<double>(random.between(INT64_MIN, INT64_MAX))});
  return values;
}

bool is_within_steps(double found, double expected, std::int64_t steps) {
  if (!std::isfinite(expected) || expected == 0)
    return std::isnan(expected) ? std::isnan(found) : found == expected;
  return found * expected >= 0 &&
         std::abs(std::bit_cast<std::int64_t>(found) - std::bit_cast<std::int64_t>(expected)) <= steps;
}

std::uint16_t encoded_half(const char* dtype, double value) {
  std::uint16_t bits = 0;
  encode(dtype_named(dtype), value, reinterpret_cast<std::byte*>(&bits));
  return bits;
}

}  // namespace

TEST_CASE("exp, log, sqrt and magnitudes agree with the C library") {
  Random random(0);
  const std::vector<double> values = doubles_of_any_size(random);
  on_every_target([&] {
    using enum kernels::Function;
    using Plain = double (*)(double);
    for (const auto& [function, plain] :
         {std::pair<kernels::Function, Plain>(Exp, std::exp), {Log, std::log}, {Sqrt, std::sqrt}}) {
      std::vector<double> found = values;
      kernels::map(function, found);
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (!is_within_steps(found[i], plain(values[i]), 1)) FAIL(values[i] << " gives " << found[i]);
      }
    }
    std::vector<double> sizes(values.size() / 2);
    kernels::magnitudes(values.data(), sizes);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (!is_within_steps(sizes[i], std::hypot(values[2 * i], values[(2 * i) + 1]), 1)) FAIL(i);
    }
  });
}

TEST_CASE("narrowing and widening in vectors agree with single elements") {
  Random random(1);
  std::vector<double> values = doubles_of_any_size(random);
  std::erase_if(values, [](double value) { return std::isnan(value); });
  on_every_target([&] {
    std::vector<float> floats(values.size());
    std::vector<std::uint16_t> halves(values.size());
    kernels::narrow_to_odd(values, floats.data());
    kernels::narrow_to_bfloat16(floats, halves.data());
    REQUIRE(halves == mapped(floats, [](float value) { return encoded_half("bfloat16", value); }));
    if (kernels::converts_float16()) {
      kernels::narrow_to_float16(floats, halves.data());
      REQUIRE(halves == mapped(values, [](double value) { return encoded_half("float16", value); }));
    }
    std::array<std::uint8_t, 259> codes{};
    std::iota(codes.begin(), codes.end(), 0);
    std::array<float, codes.size()> wide{};
    for (const auto& [format, widen] :
         {std::pair(&kE4M3Fn, &kernels::widen_e4m3fn), {&kE5M2, kernels::widen_e5m2}}) {
      widen(std::as_bytes(std::span(codes)).data(), wide);
      for (std::size_t i = 0; i < codes.size(); ++i)
        REQUIRE(is_within_steps(wide[i], format->value_of(codes[i]), 0));
    }
  });
}

TEST_CASE("a product of any size is the sum of its terms") {
  Random random(2);
  const auto integers = [&](std::int64_t count) {
    return mapped(std::vector<int>(count), [&](int) { return static_cast<double>(random.between(0, 99)); });
  };
  on_every_target([&] {
    for (const auto [rows, depth, columns] :
         {std::array<std::int64_t, 3>{1, 1, 1}, {12, 128, 64}, {13, 7, 67}}) {
      const std::vector<double> left = integers(rows * depth);
      const std::vector<double> right = integers(depth * columns);
      std::vector<double> sums = integers(rows * (columns + 3));
      std::vector<double> expected = sums;
      for (std::int64_t i = 0; i < rows * columns * depth; ++i) {
        const Shape at = unravel(i, {rows, depth, columns});
        expected[(at[0] * (columns + 3)) + at[2]] +=
            left[(at[0] * depth) + at[1]] * right[(at[1] * columns) + at[2]];
      }
      kernels::add_product({left.data(), right.data(), sums.data(), rows, depth, columns, columns + 3});
      REQUIRE(sums == expected);
    }
  });
}

TEST_CASE("codes become values on every instruction set") {
  Random random(3);
  const auto pairs =
      mapped(std::vector<int>(100), [&](int) { return static_cast<std::uint8_t>(random.between(0, 255)); });
  const auto numbers =
      mapped(std::vector<int>(400), [&](int) { return static_cast<float>(random.between(0, 98)); });
  const kernels::NibbleOrder order{0, 4, 1, 5, 2, 6, 3, 7};
  on_every_target([&] {
    std::vector<std::uint8_t> codes(200);
    std::vector<float> levels(codes.size());
    std::vector<float> values(codes.size());
    kernels::spread_nibbles(pairs.data(), order, codes);
    kernels::look_up(codes.data(), std::span(numbers).first(16), levels);
    for (const std::int64_t group : {1, 24}) {
      kernels::rescale(levels.data(), {numbers.data(), &numbers[50], &numbers[100], group}, 5, values);
      for (std::size_t i = 0; i < codes.size(); ++i) {
        const std::size_t code = (pairs[(i / 8 * 4) + (order[i % 8] / 2)] >> (order[i % 8] % 2 * 4)) & 15;
        const std::size_t place = (i + 5) / group;
        REQUIRE(values[i] == ((numbers[code] - numbers[50 + place]) * numbers[place]) + numbers[100 + place]);
      }
    }
  });
}

TEST_CASE("the radix sort is a stable sort") {
  Random random(4);
  for (const int shift : {0, 30, 60, 63}) {
    std::vector<std::pair<std::int64_t, std::int64_t>> expected(20000);
    for (std::int64_t i = 0; i < std::ssize(expected); ++i)
      expected[i] = {random.between(INT64_MIN, INT64_MAX) >> (i % 7 == 0 ? shift : std::max(shift, 50)), i};
    Shape keys = mapped(expected, [](const auto& pair) { return pair.first; });
    std::ranges::sort(expected);
    REQUIRE(sort_with_places(keys) == mapped(expected, [](const auto& pair) { return pair.second; }));
    REQUIRE(keys == mapped(expected, [](const auto& pair) { return pair.first; }));
  }
}

}  // namespace tensorloupe::test
