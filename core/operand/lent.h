#pragma once

#include "core/adapters/adapter.h"

// The arrays of a Python script, which lie in this very process. Each is an operand `@NAME` for one call.
namespace tensorloupe {

// `description` is a JSON object. It has an `address`, and either the `type` of the struct there, or `dtype`,
// `item_size`, `is_swapped`, `shape` and `strides` in bytes. An empty one takes the tensor back.
void lend_tensor(const std::string& name, const std::string& description);

std::optional<Tensor> lent_tensor(std::string_view name);

}  // namespace tensorloupe
