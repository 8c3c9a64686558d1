#pragma once

#include "core/adapters/kit/checked_tensor.h"

// Objects that are nothing but numbers of one dtype: arrays, points, small matrices, and structs of those.
namespace tensorloupe {

// Where the numbers are in every object of one type.
struct NumberLayout {
  ElementType element;
  TypePtr number;  // It tells the byte order. Null in a library's object.
  std::int64_t offset = 0;
  Axes axes;
  Shape places;  // Where the last axis has no one stride: the bytes from its first number to each.

  bool has_structs = false;
  std::vector<std::string> members;  // Of the innermost struct that has several, if they make the last axes.
  bool names_numbers = false;        // Then those are the numbers of the last axis.
  std::int64_t tensor_members = 0;   // How many parts are tensors by themselves.

  bool is_real() const;

  // Whether an object of that size is one thing, as a point or a dual number is, and no holder of tensors.
  bool is_one_vector(std::int64_t byte_size) const;
};

// Absent for any other type. It reads nothing from the program.
std::optional<NumberLayout> numbers_in(const TypePtr& type, const Scope& scope);

// The numbers of the objects that lie from `first` on along `axes`.
Tensor numbers_along(const Value& first, const Axes& axes, const NumberLayout& layout);

// Absent unless the elements are numbers and nothing else.
std::optional<Tensor> as_tensor_of_items(const Sequence& sequence);

// The same for one struct. One that holds several tensors is none itself.
std::optional<Tensor> struct_as_tensor(const Value& object);

// The members of a struct, and of the structs in it that are not all one kind of number.
struct SortedMembers {
  std::vector<std::string> numbers;   // Real numbers and tensors, by their paths: "score", "pose.angles".
  bool has_scalars = false;           // Whether any of those is no tensor by itself.
  std::vector<std::string> in_doubt;  // Real numbers that share a union with something else.
  std::vector<TypePtr> others;        // But for integers.
};
SortedMembers sorted_members(const TypePtr& record, const Scope& scope);

// A library's tensor, whose elements may be such objects. It is checked as by `checked_tensor`.
Tensor tensor_of_items(const Value& object, const Value& first, const Shape& shape,
                       const Shape& element_strides);

// Structs for --dtype to decode. One that holds several numbers adds an axis. Padding can be skipped only in
// a struct whose members all have that dtype.
enum class Padding : std::uint8_t { Keep, Skip };
Tensor as_raw_tensor(const Items& items, const Dtype& dtype, Padding padding);

}  // namespace tensorloupe
