// The code is as GNU as assembles the text. Most CPUs that run the tests could not run all of it.
#include <catch2/catch.hpp>
#include <cmath>
#include <map>

#include "core/hunt/engines/instruction.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {
namespace {

using Code = std::vector<std::uint8_t>;

// One page, with data at its start and the instruction at its very end.
struct TrappedThread {
  std::map<std::string, std::vector<std::byte>> vectors;
  std::map<std::string, std::uint64_t> integers;
  std::vector<std::byte> data;

  hunt::TrapAnalysis analyse(const Code& code, std::string_view text) {
    constexpr std::size_t kPage = 4096;
    std::vector<std::byte> page = data;
    page.resize(kPage - code.size());
    std::ranges::copy(bytes_of(code), std::back_inserter(page));
    BufferMemory memory({std::endian::little, 8}, page);
    const hunt::Instruction instruction(BufferMemory::kStart + (kPage - code.size()), memory);
    CHECK(instruction.text() == text);
    CHECK(instruction.next() == BufferMemory::kStart + kPage);
    CHECK(instruction.is_vector() != text.starts_with("idiv"));
    return instruction.analyse({[&](const std::string& name) { return std::optional(integers.at(name)); },
                                [&](const std::string& name) { return vectors[name]; }},
                               memory);
  }

  std::vector<double> bad_operands(const Code& code, std::string_view text) {
    return analyse(code, text).lane.value_or(hunt::BadLane{}).operands;
  }
};

TEST_CASE("a trapped instruction gives its operands in the order of its arithmetic") {
  TrappedThread thread{
      .vectors = {{"xmm0", bytes_of<float>({3, 0, 0, 0})}, {"xmm1", bytes_of<float>({0, 0, 0, 0})}}};
  CHECK(thread.bad_operands({0xf3, 0x0f, 0x5e, 0xc1}, "divss %xmm1, %xmm0") == std::vector<double>{3, 0});

  thread.vectors = {{"ymm1", bytes_of<double>({1, 1, -1e308, 1e308})},
                    {"ymm2", bytes_of<double>({1, 1, 1e154, 1e154})},
                    {"ymm3", bytes_of<double>({1, 1, 1.1e154, 1.2e154})}};
  CHECK(thread.bad_operands({0xc4, 0xe2, 0xed, 0xbe, 0xcb}, "vfnmsub231pd %ymm3, %ymm2, %ymm1") ==
        std::vector{1e154, 1.2e154, 1e308});

  thread.vectors = {{"ymm1", bytes_of<float>({1, 2, 3, 4, 5, 65519, 65520, 8})}};
  CHECK(thread.bad_operands({0xc4, 0xe3, 0x7d, 0x1d, 0xc8, 0x00}, "vcvtps2ph $0x0, %ymm1, %xmm0") ==
        std::vector<double>{65520});
}

TEST_CASE("a trapped instruction's operand may be in memory") {
  constexpr std::uint64_t kData = BufferMemory::kStart.value;
  TrappedThread thread{.vectors = {{"xmm0", bytes_of<double>({1e300, 0})}},
                       .integers = {{"rbp", kData + 0x18}, {"rax", kData}, {"rcx", 2}},
                       .data = bytes_of<double>({1e30, 1, 2, 3, 4, 5, 1e39, 7, 8, 0, 1, 1, 1, 1, 1, -2})};
  CHECK(thread.bad_operands({0xf2, 0x0f, 0x59, 0x45, 0xe8}, "mulsd -0x18(%rbp), %xmm0") ==
        std::vector{1e300, 1e30});
  CHECK(thread.bad_operands({0xf2, 0x0f, 0x59, 0x05, 0x00, 0xf0, 0xff, 0xff}, "mulsd -0x1000(%rip), %xmm0") ==
        std::vector{1e300, 1e30});
  CHECK(thread.bad_operands({0x62, 0xf1, 0xfd, 0x48, 0x51, 0x50, 0x01}, "vsqrtpd 0x40(%rax), %zmm2") ==
        std::vector<double>{-2});
  CHECK(thread.bad_operands({0x62, 0xf1, 0xfd, 0x48, 0x5a, 0x00}, "vcvtpd2ps (%rax), %ymm0") ==
        std::vector{1e39});

  // One zero divides them all, and the mask leaves only lane 9.
  thread.vectors = {{"zmm17", bytes_of<float>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})},
                    {"k1", bytes_of<std::uint64_t>({1 << 9})}};
  CHECK(thread.bad_operands({0x62, 0xf1, 0x74, 0x51, 0x5e, 0x54, 0x88, 0x10},
                            "vdivps 0x40(%rax,%rcx,4) {1to16}, %zmm17, %zmm2 {%k1}") ==
        std::vector<double>{9, 0});
}

TEST_CASE("a trap is harmless only where that is known") {
  TrappedThread thread{
      .vectors = {{"xmm0", bytes_of<float>({NAN, 0, 0, 0})}, {"xmm1", bytes_of<float>({0, 0, 0, 0})}}};
  CHECK(thread.analyse({0xf3, 0x0f, 0x5e, 0xc1}, "divss %xmm1, %xmm0").is_harmless);
  CHECK(thread.analyse({0x0f, 0x2e, 0xc1}, "ucomiss %xmm1, %xmm0").is_harmless);
  CHECK(thread.analyse({0xf3, 0x0f, 0x2c, 0x00}, "cvttss2si (%rax), %eax").is_harmless);
  CHECK(!thread.analyse({0xf2, 0x0f, 0x7c, 0xc1}, "haddps %xmm1, %xmm0").is_harmless);
  CHECK(!thread.analyse({0xf7, 0xf9}, "idiv %ecx").is_harmless);
  thread.vectors.erase("xmm1");
  CHECK(!thread.analyse({0xf3, 0x0f, 0x5e, 0xc1}, "divss %xmm1, %xmm0").is_harmless);
}

}  // namespace
}  // namespace tensorloupe::test
