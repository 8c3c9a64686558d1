#include "core/libraries/tensorflow/data_type.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe::tensorflow {
namespace {

struct Row {
  std::int64_t code;
  std::string_view dtype;
  std::string_view list;
};

// A dtype's own row comes before that of its quantized twin.
constexpr auto kRows = std::to_array<Row>({
    {1, "float32", "float_val"},
    {2, "float64", "double_val"},
    {3, "int32", "int_val"},
    {4, "uint8", "int_val"},
    {5, "int16", "int_val"},
    {6, "int8", "int_val"},
    {17, "uint16", "int_val"},
    {7, "", "string_val"},
    {8, "complex64", "scomplex_val"},
    {9, "int64", "int64_val"},
    {10, "bool", "bool_val"},
    {11, "int8", "int_val"},   // QINT8
    {12, "uint8", "int_val"},  // QUINT8
    {13, "int32", "int_val"},  // QINT32
    {14, "bfloat16", "half_val"},
    {15, "int16", "int_val"},   // QINT16
    {16, "uint16", "int_val"},  // QUINT16
    {18, "complex128", "dcomplex_val"},
    {19, "float16", "half_val"},
    {22, "uint32", "uint32_val"},
    {23, "uint64", "uint64_val"},
    {24, "float8_e5m2", "float8_val"},
    {25, "float8_e4m3fn", "float8_val"},
    {26, "float8_e4m3fnuz", "float8_val"},
    {27, "float8_e4m3b11fnuz", "float8_val"},
    {28, "float8_e5m2fnuz", "float8_val"},
    {29, "int4", "int_val"},
    {30, "uint4", "int_val"},
});

constexpr std::int64_t kResource = 20;
constexpr std::int64_t kVariant = 21;
constexpr std::int64_t kReferenceOffset = 100;

}  // namespace

DataType data_type(std::int64_t code) {
  const std::int64_t plain = code > kReferenceOffset ? code - kReferenceOffset : code;
  if (plain == kResource || plain == kVariant) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("dtype {} ({}) holds objects, not numbers", code,
                            plain == kResource ? "DT_RESOURCE" : "DT_VARIANT"),
                "look at the tensor that they refer to");
  }
  DataType type{.code = code,
                .unknown = unknown_dtype(fmt::format("dtype {}{}", code, code == 0 ? " (DT_INVALID)" : ""))};
  const auto* row = std::ranges::find(kRows, plain, &Row::code);
  if (row == kRows.end()) return type;
  type.dtype = row->dtype.empty() ? &string_dtype() : &dtype_named(row->dtype);
  type.list = row->list;
  type.item_size = row->list == "int_val" || row->list == "half_val" ? 4 : type.dtype->byte_size;
  return type;
}

DataType data_type(const Dtype& dtype) {
  const auto* row = std::ranges::find(kRows, dtype.name, &Row::dtype);
  return data_type(row == kRows.end() ? 0 : row->code);
}

}  // namespace tensorloupe::tensorflow
