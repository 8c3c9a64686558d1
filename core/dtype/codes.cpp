#include "core/dtype/codes.h"

#include <algorithm>

namespace tensorloupe {

const Dtype* dtype_for(std::span<const DtypeCode> table, std::int64_t code) {
  const auto found = std::ranges::find(table, code, &DtypeCode::code);
  return found == table.end() ? nullptr : &dtype_named(found->dtype);
}

std::optional<std::int64_t> code_for(std::span<const DtypeCode> table, const Dtype& dtype) {
  const auto found = std::ranges::find(table, dtype.name, &DtypeCode::dtype);
  return found == table.end() ? std::nullopt : std::optional(found->code);
}

Error unknown_dtype(const std::string& code) {
  return {ErrorKind::Unsupported, "cannot decode " + code, "give --dtype if you know one that fits"};
}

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

// Whole values, since the class bits of the packed types have changed between releases.
std::span<const DtypeCode> marian_codes() {
  static constexpr auto kCodes = std::to_array<DtypeCode>({
      {0x101, "int8"},
      {0x102, "int16"},
      {0x104, "int32"},
      {0x108, "int64"},
      {0x201, "uint8"},
      {0x202, "uint16"},
      {0x204, "uint32"},
      {0x208, "uint64"},
      {0x402, "float16"},
      {0x404, "float32"},
      {0x408, "float64"},
  });
  return kCodes;
}

std::span<const DtypeCode> onnx_codes() {
  static constexpr auto kCodes = std::to_array<DtypeCode>({
      {1, "float32"},
      {2, "uint8"},
      {3, "int8"},
      {4, "uint16"},
      {5, "int16"},
      {6, "int32"},
      {7, "int64"},
      {9, "bool"},
      {10, "float16"},
      {11, "float64"},
      {12, "uint32"},
      {13, "uint64"},
      {14, "complex64"},
      {15, "complex128"},
      {16, "bfloat16"},
      {17, "float8_e4m3fn"},
      {18, "float8_e4m3fnuz"},
      {19, "float8_e5m2"},
      {20, "float8_e5m2fnuz"},
      {21, "uint4"},
      {22, "int4"},
      {23, "float4_e2m1fn"},
      {24, "float8_e8m0fnu"},
  });
  return kCodes;
}

OnnxList onnx_list_for(const Dtype& dtype) {
  if (dtype.format == &kFloat32) return {"float_data", 4, 4};
  if (dtype.format == &kFloat64) return {"double_data", 10, 8};
  if (dtype.kind == NumberKind::Unsigned && dtype.byte_size >= 4) return {"uint64_data", 11, 8};
  return dtype.byte_size == 8 ? OnnxList{"int64_data", 7, 8} : OnnxList{"int32_data", 5, 4};
}

std::span<const DtypeCode> pypto_codes() {
  static constexpr auto kCodes = std::to_array<DtypeCode>({
      {1, "int8"},
      {2, "int16"},
      {3, "int32"},
      {4, "int64"},
      {5, "float8_e4m3fn"},
      {6, "float16"},
      {7, "float32"},
      {8, "bfloat16"},
      {11, "uint8"},
      {12, "uint16"},
      {13, "uint32"},
      {14, "uint64"},
      {15, "bool"},
      {16, "float64"},
  });
  return kCodes;
}

}  // namespace tensorloupe
