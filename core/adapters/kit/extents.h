#pragma once

#include "core/adapters/kit/checked_tensor.h"

// The parts of an mdspan that its implementations have in common.
namespace tensorloupe {

// The `count` integers of the one C array that `holder` has, under layers that differ between releases.
Shape integers_inside(const Value& owner, Value holder, std::int64_t count);

// For the type extents<Index, Lengths...>. `stored` gives that object, and is asked only if a length is not
// fixed.
Shape lengths_of_extents(const Value& owner, std::string_view type_name,
                         const std::function<Value()>& stored);

}  // namespace tensorloupe
