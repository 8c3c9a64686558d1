#include "core/libraries/onnx/codes.h"

namespace tensorloupe {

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

}  // namespace tensorloupe
