#pragma once

#include "core/adapters/kit/checked_tensor.h"

// C arrays, and what every container of consecutive elements has in common.
namespace tensorloupe {

// `length` objects from `first` on, which belong to `container`.
Sequence read_elements(const Value& container, const Value& first, std::int64_t length);

// Numbers make a tensor, as do C arrays and std::arrays of numbers, at any depth.
std::optional<Tensor> as_tensor(const Sequence& sequence);

Reading read_c_array(const Value& array);

// `length` objects from where `data` points; and how many lie between two pointers.
Reading read_from_pointer(const Value& container, const Value& data, std::int64_t length);
std::int64_t count_between(const Value& container, const Value& begin, const Value& end);

// For a pointer and a length, as in LLVM's ArrayRef and its copies.
Reading read_array_ref(const Value& array);

struct FixedArray {
  TypePtr element;
  std::int64_t length = 0;
};

// Absent unless the type is a std::array, or a C array of known length.
std::optional<FixedArray> fixed_array(const TypePtr& type);

// What is left of a type without its levels of C arrays and std::arrays.
TypePtr innermost_type(TypePtr type);

// A sequence of structs that we do not know, as bytes for --dtype to decode.
Tensor as_raw_tensor(const Sequence& sequence, const Dtype& dtype);

// Element strides for a shape without gaps. Those of an absurd shape are left for `checked_tensor` to refuse.
Shape packed_strides(const Shape& shape, Order order);

}  // namespace tensorloupe
