#pragma once

#include "core/dtype/codes.h"

namespace tensorloupe {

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

}  // namespace tensorloupe
