#include "core/libraries/ggml/codes.h"

#include <algorithm>

namespace tensorloupe {

std::span<const DtypeCode> ggml_codes() {
  static constexpr auto kCodes = std::to_array<DtypeCode>({
      {0, "float32"}, {1, "float16"}, {2, "q4_0"},     {3, "q4_1"},      {6, "q5_0"},
      {7, "q5_1"},    {8, "q8_0"},    {10, "q2_K"},    {11, "q3_K"},     {12, "q4_K"},
      {13, "q5_K"},   {14, "q6_K"},   {20, "iq4_nl"},  {24, "int8"},     {25, "int16"},
      {26, "int32"},  {27, "int64"},  {28, "float64"}, {30, "bfloat16"}, {39, "mxfp4"},
  });
  return kCodes;
}

Error OpaqueBlocks::refusal() const {
  return {ErrorKind::Unsupported, "its blocks are " + std::string(name) + ", which we do not decode",
          "--dtype u8 shows their bytes"};
}

const OpaqueBlocks* ggml_opaque_blocks(std::int64_t code) {
  static constexpr auto kBlocks = std::to_array<OpaqueBlocks>({
      {15, "q8_K", 256, 292},
      {16, "iq2_xxs", 256, 66},
      {17, "iq2_xs", 256, 74},
      {18, "iq3_xxs", 256, 98},
      {19, "iq1_s", 256, 50},
      {21, "iq3_s", 256, 110},
      {22, "iq2_s", 256, 82},
      {23, "iq4_xs", 256, 136},
      {29, "iq1_m", 256, 56},
      {34, "tq1_0", 256, 54},
      {35, "tq2_0", 256, 66},
      {9, "q8_1", 32, 36},
  });
  const auto* const found = std::ranges::find(kBlocks, code, &OpaqueBlocks::code);
  return found == kBlocks.end() ? nullptr : found;
}

}  // namespace tensorloupe
