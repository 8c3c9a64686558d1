#pragma once

#include <any>
#include <optional>
#include <string>
#include <vector>

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// What a library knows of a tensor, beyond its view.
struct Annotations {
  // The tensor's own name, in a library whose tensors have one.
  std::optional<std::string> name;

  // The operation that makes it, and the names of that one's inputs.
  struct Origin {
    std::string op;
    std::vector<std::string> sources;
  };
  std::optional<Origin> origin;
  bool requires_grad = false;

  std::string python_class;  // Of the Python object that holds it.

  // Each element is the low bytes of a wider integer, so it cannot be written by itself.
  bool has_wider_items = false;

  // In its library, `*` between two such is not the product of their elements.
  bool is_matrix = false;

  // Of the numbers along the last axis, if they have names: x, y, z, w.
  std::vector<std::string> part_names;

  // Of an expression's result: the tensors that it is computed from.
  std::vector<TensorView> operands;

  // For the library's own style, in types that only it knows. A slice keeps the first and loses the second.
  std::any details;
  std::any details_of_whole;

  template <class T>
  T detail_or(const T& fallback) const {
    const T* const found =
        details.type() == typeid(T) ? std::any_cast<T>(&details) : std::any_cast<T>(&details_of_whole);
    return found != nullptr ? *found : fallback;
  }
};

}  // namespace tensorloupe
