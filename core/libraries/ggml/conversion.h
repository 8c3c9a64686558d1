#pragma once

#include <string>
#include <vector>

namespace tensorloupe {

// What llama.cpp's converter does to a Hugging Face checkpoint, as the text of a ConversionTable.
extern const std::string_view kGgufConversions;

// Library::ported_modules: "blk.1.attn_q" for "model.layers.1.self_attn.q_proj", and "blk.1" for the layer.
std::vector<std::string> gguf_module_names(const std::string& path);

}  // namespace tensorloupe
