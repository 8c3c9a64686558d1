#pragma once

#include <optional>

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// What a library's own dump routine says of a tensor, beyond its view. The style that imitates that routine
// shows it, and has a default for every other tensor.
struct Native {
  // The tensor's own name, in a library whose tensors have one.
  std::optional<std::string> name;

  // The operation that makes it, and the names of that one's inputs.
  struct Origin {
    std::string op;
    std::vector<std::string> sources;
  };
  std::optional<Origin> origin;
  bool requires_grad = false;

  // Marian: the number of the CPU, and the size of the allocation, padding included.
  std::int64_t device_number = 0;
  std::optional<std::int64_t> allocated_bytes;

  // ExecuTorch: a tensor is logged as it lies in memory, and a number, a string or a list is logged bare.
  enum class Logged : std::uint8_t { InIndexOrder, InMemoryOrder, Bare };
  Logged logged = Logged::InIndexOrder;

  // PyPTO: the view is the valid part of a tile. The two shapes are as the library stores them.
  struct Tile {
    Shape shape;
    Shape valid_shape;
    std::string dtype_name;
    std::optional<TensorView> whole;  // Absent if the tile reaches out of its storage.
  };
  std::optional<Tile> tile;

  // shortfin: its own name for the dtype, and the class of a Python object.
  std::string dtype_name;
  std::string python_class;

  // TensorProto: each element is the low bytes of a wider integer, so it cannot be written by itself.
  bool has_wider_items = false;

  // What still holds after a slice or a view option.
  Native of_a_part() const {
    return {.name = name,
            .origin = origin,
            .requires_grad = requires_grad,
            .device_number = device_number,
            .python_class = python_class,
            .has_wider_items = has_wider_items};
  }
};

}  // namespace tensorloupe
