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

// The last member of a struct, if that is an array of no length, or of 1, which is the old way to write it.
const Member* open_end_of(const TypePtr& record);

// What is left of a type without its levels of C arrays and std::arrays.
TypePtr innermost_type(TypePtr type);

// The last of those levels. Null if it has none.
TypePtr innermost_array(const TypePtr& type);

// Whether its innermost array is larger than its elements, as clang's SIMD vectors of three are.
bool has_padded_rows(const TypePtr& type);

// Element strides for a shape without gaps. Those of an absurd shape are left for `checked_tensor` to refuse.
Shape packed_strides(const Shape& shape, Order order);

// The parts of an mdspan that its implementations have in common.

// The `count` integers of the one C array that `holder` has, under layers that differ between releases.
Shape integers_inside(const Value& owner, Value holder, std::int64_t count);

// For the type extents<Index, Lengths...>. `stored` gives that object, and is asked only if a length is not
// fixed.
Shape lengths_of_extents(const Value& owner, std::string_view type_name,
                         const std::function<Value()>& stored);

}  // namespace tensorloupe
