#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library rust_library();

std::span<const Adapter> ndarray_adapters();
std::span<const Adapter> nalgebra_adapters();
std::span<const Adapter> candle_adapters();
std::span<const Adapter> tch_adapters();

// The raw pointer inside `wrapper`, under layers that change between releases.
Value rust_pointer(const Value& owner, Value wrapper);

}  // namespace tensorloupe
