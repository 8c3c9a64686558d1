#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library marian_library();

std::span<const Adapter> marian_adapters();
extern const Format kMarianFormat;
Style marian_style();

// Annotations::details: the number of the CPU.
struct MarianDevice {
  std::int64_t number = 0;
};

// Annotations::details_of_whole: the size of the allocation, padding included.
struct MarianAllocation {
  std::optional<std::int64_t> bytes;
};

}  // namespace tensorloupe
