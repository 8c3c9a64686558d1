#pragma once

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// oneDNN cuts axes into blocks, and stores one block of each together as a dense tile.
struct Blocking {
  struct Block {
    std::int64_t axis;
    std::int64_t length;
  };
  Shape shape;
  Shape strides;              // From tile to tile, in elements.
  std::vector<Block> blocks;  // The axes of a tile, outermost first.
};

// How many stored elements the tiles reach over. The shape is not empty, and no number is negative.
std::int64_t stored_length(const Blocking& blocking);

// `stored` has one axis of that length.
TensorView blocked_view(const TensorView& stored, const Blocking& blocking);

}  // namespace tensorloupe
