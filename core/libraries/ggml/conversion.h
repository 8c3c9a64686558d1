#pragma once

#include "core/io/format.h"

namespace tensorloupe {

// What a GGUF file's keys say of its model. A count is 0 if it is not known.
struct GgufModel {
  std::string architecture;
  std::int64_t head_count = 0;
  std::optional<std::int64_t> key_head_count;  // Absent if it is `head_count`.
};

// What llama.cpp's converter does to a Hugging Face checkpoint of that model.
Conversion gguf_conversion(const GgufModel& model);

// Library::ported_modules: "blk.1.attn_q" for "model.layers.1.self_attn.q_proj", and "blk.1" for the layer.
std::vector<std::string> gguf_module_names(const std::string& path);

}  // namespace tensorloupe
