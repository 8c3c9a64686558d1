#pragma once

#include "core/host/memory.h"

namespace tensorloupe {

// The same bytes, for words that are stored in `order`. They cannot be written.
std::shared_ptr<Memory> in_byte_order(std::shared_ptr<Memory> bytes, std::endian order);

}  // namespace tensorloupe
