#pragma once

#include <algorithm>

namespace tensorloupe {

// For many values. Before GCC 15, std::ranges::copy takes constant ones one at a time.
void copy_all(const auto& values, auto destination) {
  std::copy_n(values.data(), values.size(), destination);
}

}  // namespace tensorloupe
