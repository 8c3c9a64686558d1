#pragma once

#include "core/adapters/kit/checked_tensor.h"

// The kinds of member that the headers of many libraries are made of.
namespace tensorloupe {

// Of a tensor's own name. A longer one is cut.
inline constexpr std::int64_t kMaxOwnName = 256;
std::string own_name_in(Memory& memory, Range text);

// Template argument `position` of the object's type. Throws unless it is an integer.
std::int64_t required_integer_argument(const Value& object, std::size_t position);

// Element `index` of a std::tuple. Throws if it takes no room, or the layout is not known.
Value tuple_element(const Value& tuple, std::int64_t index);

// Throws unless `rank` is one that a real `owner` can have.
std::int64_t checked_rank(const Value& owner, std::int64_t rank);

// `rank` integers from `first` on, or from where the pointer `first` points.
Shape read_shape(const Value& owner, const Value& first, std::int64_t rank);
Shape read_shape(Memory& memory, Address first, std::int64_t rank, std::int64_t item_size);

// The integers in a std::vector or the like.
Shape read_shape(const Value& owner, const Value& container);

// The bytes of a std::vector<char> or the like.
Range bytes_in(const Value& container);

// The object behind a member that is a pointer or a smart pointer, with its type's definition.
Value behind(const Value& pointer);

// A tensor that another object holds, read by its own adapter. Throws if it has none.
Reading read_held(const Value& held);

// The characters of the std::string at `address`, whose type the debug info need not know. Its size rules
// out a layout, which the unused bytes of a short string may happen to fit.
Range std_string_at(Memory& memory, Address address, std::optional<std::int64_t> byte_size = {});
Range std_string_in(const Value& string);

}  // namespace tensorloupe
