#pragma once

#include <optional>

#include "core/dtype/dtype.h"
#include "core/host/error.h"

// The numbers by which libraries name dtypes, in their objects and their files alike.
namespace tensorloupe {

struct DtypeCode {
  std::int64_t code;
  std::string_view dtype;
};

// Null, or absent, if the table has no such row.
const Dtype* dtype_for(std::span<const DtypeCode> table, std::int64_t code);
std::optional<std::int64_t> code_for(std::span<const DtypeCode> table, const Dtype& dtype);

// `code` is as in "scalar type 41".
Error unknown_dtype(const std::string& code);

std::span<const DtypeCode> ggml_codes();

// A ggml type whose blocks we can measure, and not decode.
struct OpaqueBlocks {
  std::int64_t code;
  std::string_view name;
  std::int64_t elements;
  std::int64_t bytes;

  Error refusal() const;
};
const OpaqueBlocks* ggml_opaque_blocks(std::int64_t code);

std::span<const DtypeCode> marian_codes();
std::span<const DtypeCode> onnx_codes();

inline constexpr std::int64_t kOnnxString = 8;

// The field of an onnx.TensorProto that lists the values of a dtype. A complex value takes two items.
struct OnnxList {
  std::string_view name;
  std::uint64_t number;
  std::int64_t item_size;
};
OnnxList onnx_list_for(const Dtype& dtype);

// Those that have not moved between releases, and whose encoding is certain.
std::span<const DtypeCode> pypto_codes();

}  // namespace tensorloupe
