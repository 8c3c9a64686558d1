#pragma once

#include <string>

#include "core/scan/engine/edge_items.h"

namespace tensorloupe {

// Each value as NumPy writes it inside an array: all in one notation, and padded to one width.
std::vector<std::string> numpy_words(const EdgeItems& items, int precision);

}  // namespace tensorloupe
