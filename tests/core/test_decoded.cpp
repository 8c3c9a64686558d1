// The memories that decode what strides cannot describe.
#include <catch2/catch.hpp>

#include "core/scan/engine/edge_items.h"
#include "core/tensor/derived.h"
#include "core/tensor/packed.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {

TEST_CASE("any view of packed elements equals that of the same elements in bytes") {
  const Nibbles order = GENERATE(Nibbles::LowFirst, Nibbles::HighFirst);
  Random random(11);
  std::vector<std::uint8_t> nibbles(40000);
  std::vector<std::uint8_t> pairs(nibbles.size() / 2);
  for (std::size_t i = 0; i < nibbles.size(); ++i) {
    nibbles[i] = random.between(0, 15);
    pairs[i / 2] |= nibbles[i] << ((i % 2 == 0) == (order == Nibbles::LowFirst) ? 0 : 4);
  }
  const TensorView unpacked_storage = view_of(nibbles, "int4");
  const TensorView bytes = view_of(pairs, "uint8");
  for (int trial = 0; trial < 100; ++trial) {
    const TensorView plain = random.view_into(unpacked_storage, 9);
    // Its origin is in the middle, so that negative strides lead before it.
    const TensorView packed =
        packed_view(bytes.memory(), bytes.address() + 10000, plain.dtype(), plain.axes(), order);
    REQUIRE(read_all_items(packed.opened()).values == elements_of(plain));
  }
}

TEST_CASE("an element is the low bytes of its item, in either byte order") {
  const std::endian order = GENERATE(std::endian::little, std::endian::big);
  const std::vector<std::uint8_t> items = order == std::endian::little
                                              ? std::vector<std::uint8_t>{1, 2, 9, 9, 3, 4, 9, 9}
                                              : std::vector<std::uint8_t>{9, 9, 2, 1, 9, 9, 4, 3};
  const auto memory = std::make_shared<BufferMemory>(Machine{order, 8}, bytes_of(items));
  const auto read = [&](std::int64_t count, std::int64_t length) {
    return read_all_items(
               padded_view(memory, {BufferMemory::kStart, count, 4}, dtype_named("int16"), {length}).opened())
        .values;
  };
  const Scalar first = std::int64_t{0x201};
  const Scalar second = std::int64_t{0x403};
  CHECK(read(2, 2) == std::vector{first, second});
  CHECK(read(2, 4) == std::vector{first, second, second, second});
  CHECK(read(1, 2) == std::vector{first, first});
  CHECK_THROWS_WITH(read(3, 4), Catch::Contains("cannot read memory"));
}

}  // namespace tensorloupe::test
