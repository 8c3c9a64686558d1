#pragma once

#include <cstdint>
#include <vector>

namespace tensorloupe {

// Sorts the keys, and returns where each has been. Equal ones keep their order. It stops on Ctrl-C.
std::vector<std::int64_t> sort_with_places(std::vector<std::int64_t>& keys);

}  // namespace tensorloupe
