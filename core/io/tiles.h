#pragma once

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// A box of a tensor, which is stored by itself.
struct Tile {
  Shape start;
  TensorView view;
  std::string place;  // Where it is stored, for an error.
};

// The tensor that the tiles make up. Throws unless each of its elements is in exactly one of them.
TensorView tiled_view(const Shape& shape, std::vector<Tile> tiles);

}  // namespace tensorloupe
