#pragma once

#include "core/adapters/kit/checked_tensor.h"

// SIMD vectors, and the classes that wrap them.
namespace tensorloupe {

// What an array holds. x86's vectors of integers are all declared with `long long`, whatever their lanes are,
// so those get a type that `unknown_lanes` knows.
TypePtr item_type(const TypePtr& array);

// Of that type: why it has no dtype.
std::optional<Error> unknown_lanes(const TypeInfo& item);

// For a class Wrapper<T, ...>, whose `count` lanes of T start `storage`. With no count, they fill it.
Sequence read_lanes(const Value& wrapper, const Value& storage, std::optional<std::int64_t> count = {});

// For a class Mask<T, ...>. In `storage`, a lane is a bit of an integer, a bool, or as wide as T with all its
// bits alike.
Tensor read_mask(const Value& mask, const Value& storage, std::int64_t count);

// The same where each lane is a bit, of one integer or of an array of them.
Tensor read_bit_mask(const Value& mask, const Value& words, std::int64_t count);

// How many T fit in that many bytes, for a class Wrapper<T, ...>.
std::int64_t lanes_in(const Value& wrapper, std::int64_t byte_count);

}  // namespace tensorloupe
