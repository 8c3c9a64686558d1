#pragma once

#include "core/adapters/adapter.h"

namespace tensorloupe {

// Of the one item with that name. Throws if there is none, or several.
std::int64_t position_named(const List& list, const std::string& name);

}  // namespace tensorloupe
