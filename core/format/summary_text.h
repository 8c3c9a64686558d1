#pragma once

#include <string>

#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/tally.h"

namespace tensorloupe {

// "float16[4, 96] NaN=12 min=-33.69 max=18.23 mean=0.0213 std=4.1 [0.2798, 0.2715, 0.3647, ..., 0.019]"
// What is wrong comes first, since IDEs cut lines short. `items` is flat, or all of a matrix. `tally` is
// absent if the tensor was not scanned. `names` are those of a vector's parts, if it has any.
std::string summary_text(const TensorView& view, const EdgeItems& items, const std::optional<Tally>& tally,
                         const std::vector<std::string>& names, int precision);

// "<uninitialized>", or "float32[2, 3] cuda:0 <the data is in GPU memory>".
std::string summary_text(const Error& error);

}  // namespace tensorloupe
