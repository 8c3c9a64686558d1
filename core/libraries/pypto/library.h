#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library pypto_library();

std::span<const Adapter> pypto_adapters();
extern const Format kPyptoFormat;
Style pypto_style();
Style runs_style();

// Annotations::details_of_whole: the view is the valid part of a tile. The shapes are as the library stores
// them.
struct PyptoTile {
  Shape shape;
  Shape valid_shape;
  std::string dtype_name;
  std::optional<TensorView> whole;  // Absent if the tile reaches out of its storage.
};

}  // namespace tensorloupe
