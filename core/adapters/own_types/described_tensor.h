#pragma once

#include "core/adapters/own_types/description.h"

namespace tensorloupe {

// `item` is what $i stands for.
Reading read_described(const Value& object, const TensorDescription& description, const Lets& lets = {},
                       std::optional<std::int64_t> item = std::nullopt);

}  // namespace tensorloupe
