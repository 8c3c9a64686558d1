#pragma once

#include "core/files/file_formats.h"

namespace tensorloupe {

// Puts each quantized weight in the place of its parts. Codes that we cannot decode become entries that are
// refused. `folder` is where a config.json would be.
void join_quantized_weights(TensorFile& file, const Path& folder, Job& job);

// Whether a quantizer adds such an entry for the activations, so that the original has none.
bool scales_activations(std::string_view name);

}  // namespace tensorloupe
