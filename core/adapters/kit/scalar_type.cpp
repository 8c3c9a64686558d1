#include "core/adapters/kit/element.h"
#include "core/dtype/codes.h"

namespace tensorloupe {

const Dtype* dtype_of_scalar_type(std::int64_t code) {
  constexpr auto kCodes = std::to_array<DtypeCode>({
      {0, "uint8"},
      {1, "int8"},
      {2, "int16"},
      {3, "int32"},
      {4, "int64"},
      {5, "float16"},
      {6, "float32"},
      {7, "float64"},
      {8, "complex32"},
      {9, "complex64"},
      {10, "complex128"},
      {11, "bool"},
      {12, "int8"},   // QInt8
      {13, "uint8"},  // QUInt8
      {14, "int32"},  // QInt32
      {15, "bfloat16"},
      {16, "uint8"},   // QUInt4x2
      {17, "uint8"},   // QUInt2x4
      {18, "uint8"},   // Bits1x8
      {19, "uint8"},   // Bits2x4
      {20, "uint8"},   // Bits4x2
      {21, "uint8"},   // Bits8
      {22, "uint16"},  // Bits16
      {23, "float8_e5m2"},
      {24, "float8_e4m3fn"},
      {25, "float8_e5m2fnuz"},
      {26, "float8_e4m3fnuz"},
      {27, "uint16"},
      {28, "uint32"},
      {29, "uint64"},
      {44, "float8_e8m0fnu"},
      {45, "float4_e2m1fn"},
  });
  return dtype_for(kCodes, code);
}

}  // namespace tensorloupe
