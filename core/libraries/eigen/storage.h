#pragma once

#include "core/adapters/kit/checked_tensor.h"

// What Eigen's matrices and tensors have in common.
namespace tensorloupe::eigen {

// The first element in `owner`: its m_data is a pointer to the heap, an array, or a struct around an array.
Value first_element(const Value& owner);

// Throws if the type has no such template argument.
std::int64_t constant(const Value& object, std::string_view type_name, std::size_t position);

// From the Options argument at `position`.
Order storage_order(const Value& object, std::string_view type_name, std::size_t position);

// For an expression template, and anything else of Eigen's that is not dense data in memory.
[[noreturn]] Reading refuse_expression(const Value& object);

}  // namespace tensorloupe::eigen
