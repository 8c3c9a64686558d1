#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/engine/edge_items.h"

// The look of ExecuTorch's operator<< for an EValue. None of these ends its last line.
namespace tensorloupe {

// A tensor, or the number, string or list that stands for one. `items` has one axis.
std::string executorch_text(const ResolvedTensor& resolved, const EdgeItems& items, int precision);

// A list of tensors, from the text of each.
std::string executorch_list(const std::vector<std::string>& items);

}  // namespace tensorloupe
