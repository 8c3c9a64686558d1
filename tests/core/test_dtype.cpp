#include <catch2/catch.hpp>
#include <cmath>

#include "core/scan/engine/edge_items.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {
namespace {

// From the definition of a binary floating-point format, with none of the decoders' bit tricks.
double by_definition(int bits, int fraction_bits) {
  const int exponent_bits = 15 - fraction_bits;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const int exponent = bits >> fraction_bits & ((1 << exponent_bits) - 1);
  const double fraction = std::ldexp(bits & ((1 << fraction_bits) - 1), -fraction_bits);
  const double sign = bits >> 15 == 1 ? -1 : 1;
  if (exponent == (1 << exponent_bits) - 1) return fraction == 0 ? sign * HUGE_VAL : std::nan("");
  return sign * (exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias));
}

}  // namespace

TEST_CASE("all 65536 float16 and bfloat16 patterns decode") {
  const auto [name, fraction_bits] = GENERATE(std::pair("float16", 10), std::pair("bfloat16", 7));
  const Dtype& dtype = dtype_named(name);
  std::vector<int> wrong;
  for (int bits = 0; bits < 65536; ++bits) {
    const auto stored = static_cast<std::uint16_t>(bits);
    const double found = std::get<double>(dtype.decode(reinterpret_cast<const std::byte*>(&stored)));
    const double expected = by_definition(bits, fraction_bits);
    const bool is_right = std::isnan(expected)
                              ? std::isnan(found)
                              : found == expected && std::signbit(found) == std::signbit(expected);
    if (!is_right) wrong.push_back(bits);
  }
  CAPTURE(name, wrong);
  REQUIRE(wrong.empty());
}

TEST_CASE("names and aliases are unique, and work in any letter case") {
  for (const Dtype& dtype : all_dtypes()) {
    CHECK(find_dtype(dtype.name) == &dtype);
    for (const std::string_view alias : dtype.aliases)
      CHECK(find_dtype(alias) == (alias.empty() ? nullptr : &dtype));
  }
  CHECK(dtype_named("BF16").name == "bfloat16");
  CHECK(dtype_named("Half").name == "float16");
  CHECK_THROWS_WITH(dtype_named("float"), Catch::Contains("use one of"));
}

TEST_CASE("byte order comes from the target") {
  const auto memory = std::make_shared<BufferMemory>(
      Machine{std::endian::big, 4}, bytes_of<std::uint8_t>({0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0}));
  const auto read = [&](std::string_view dtype) {
    return read_edge_items(TensorView(memory, BufferMemory::kStart, dtype_named(dtype), {}), {})
        .values.front();
  };
  CHECK(read("float32") == Scalar(1.0));
  CHECK(read("uint16") == Scalar(std::uint64_t{0x3f80}));
  CHECK(read("complex64") == Scalar(Complex(1, -2)));
  CHECK(memory->read_pointer(BufferMemory::kStart).value == 0x3f800000);
  CHECK(memory->read_signed(BufferMemory::kStart + 4, 2) == -0x4000);
}

}  // namespace tensorloupe::test
