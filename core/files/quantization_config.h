#pragma once

#include <nlohmann/json.hpp>

#include "core/io/file.h"

namespace tensorloupe {

// For settings under "quantization", which name no method.
inline constexpr const char* kMethodOfOwnKey = "groups of bits";

// What the files beside a checkpoint say of how it is quantized.
struct QuantizationConfig {
  explicit QuantizationConfig(const Path& folder);

  std::string method;  // As Hugging Face names it. Empty if no file names one.
  nlohmann::json settings = nlohmann::json::object();
  std::optional<Error> refusal;  // Set if we do not know the method, or this form of it.

  // The lengths that it gives for a group or a block.
  Shape group_sizes;

  // Of compressed-tensors: the settings for weights, of each group of layers.
  std::vector<nlohmann::json> weight_settings;
};

// Null if there is none.
const nlohmann::json& member_of(const nlohmann::json& object, const std::string& key);

}  // namespace tensorloupe
