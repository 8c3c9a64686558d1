#pragma once

#include "core/dtype/codes.h"

namespace tensorloupe {

std::span<const DtypeCode> onnx_codes();

inline constexpr std::int64_t kOnnxString = 8;

// The field of an onnx.TensorProto that lists the values of a dtype. A complex value takes two items.
struct OnnxList {
  std::string_view name;
  std::uint64_t number;
  std::int64_t item_size;
};
OnnxList onnx_list_for(const Dtype& dtype);

}  // namespace tensorloupe
