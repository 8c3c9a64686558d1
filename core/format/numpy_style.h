#pragma once

#include <string>

#include "core/scan/engine/edge_items.h"

namespace tensorloupe {

struct NumpyStyle {
  int precision = 4;
  std::int64_t line_width = 75;
  bool has_commas = true;
};

// What numpy.array2string gives with separator=", " or " ". Like it, the columns are sized to what is shown.
std::string numpy_text(const EdgeItems& items, const NumpyStyle& style);

// Each value as NumPy writes it inside an array: all in one notation, and padded to one width.
std::vector<std::string> numpy_words(const EdgeItems& items, int precision);

}  // namespace tensorloupe
