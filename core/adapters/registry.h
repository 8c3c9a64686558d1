#pragma once

#include "core/adapters/kit/checked_tensor.h"

namespace tensorloupe {

// Reads `value` with the adapter for its most derived class, through references, pointers and wrappers.
// It never returns a Value, and is absent if no adapter knows the type. A container is left whole, whatever
// the part.
std::optional<Reading> recognize(const Value& value, Part part = Part::Values);

// Whether `recognize` would try to read an object of this type.
bool has_adapter(const TypePtr& type);

// Whether it is a smart pointer, an optional or the like.
bool is_wrapper(const TypePtr& type);

// Whether it is a std::vector or the like.
bool is_container(const TypePtr& type);

// Whether a library's tensor or a container of floats is among the words of a type's name.
bool mentions_tensor_type(std::string_view type_name);

// The object behind a pointer, a smart pointer or an optional: `*value`. Absent for anything else.
std::optional<Value> dereference(const Value& value);

// What `value[i]` counts through in C++, where that is a pointer, an array or a container.
struct Row {
  Value first;
  std::optional<std::int64_t> length;
  std::optional<std::int64_t> byte_stride;  // Where that is not the size of an element.
};
std::optional<Row> row_of(const Value& value);

// What a pointer to `pointee` stands for: the object if it has an adapter, and else bare data.
Reading behind_pointer(const Value& pointee);

// Throws if neither the debug info nor an adapter knows it.
std::int64_t size_of(const TypePtr& type, const Machine& machine);

// A regular expression, valid for POSIX and Python alike, for names of types that a front end should ask
// about.
struct TypePattern {
  enum class Use : std::uint8_t {
    Tensor,    // A library's type.
    Standard,  // Also gets a summary, but LLDB needs its own children for `v[1]` and `p->x`.
    Guarded,   // A container of tensors. It gets only a mark, before it is constructed.
  };
  std::string regex;
  Use use;
};
std::vector<TypePattern> type_patterns();

}  // namespace tensorloupe
