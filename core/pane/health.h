#pragma once

#include "core/adapters/adapter.h"

// Arrays, containers and structs of numbers. A debugger shows their parts well by itself, so in a pane they
// keep those, and get only a summary.
namespace tensorloupe {

// It goes by the type alone, so a front end need ask only once for each.
bool gets_health(const TypePtr& type);

// Of such a value, or of any other that is a tensor.
std::optional<Tensor> numbers_of(const Value& value);

}  // namespace tensorloupe
