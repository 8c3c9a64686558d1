#pragma once

#include "core/operand/open_context.h"

// What a leaf of a formula is, as far as its operators care.
namespace tensorloupe {

enum class Sort : std::uint8_t {
  Integer,
  Real,
  Pointer,
  Array,  // Of C.
  TensorPointer,
  Tensor,   // A library's, or a container.
  Unknown,  // Its type cannot be found, or is none of these.
  Invalid,  // In C it has no meaning.
};

Sort sort_of(const TypePtr& type);
inline bool is_number(Sort sort) { return sort == Sort::Integer || sort == Sort::Real; }

struct LeafSorts {
  Sort in_c = Sort::Unknown;
  Sort to_us = Sort::Unknown;
  TypePtr type;                  // In C. It may be null.
  bool indexes_pointer = false;  // `p[1]` of a pointer to a tensor: a row to us, and the next tensor in C.
};

// A call in the leaf is not made. Throws only if it needs a program, and there is none.
LeafSorts leaf_sorts(const Expr& leaf, const OpenContext& context);

}  // namespace tensorloupe
