#pragma once

#include "core/scan/kernels/code_kernels.h"
#include "core/tensor/tensor_view.h"

// Matrices that are stored as codes, with scales and zero points beside them.
namespace tensorloupe::compute {

inline constexpr kernels::NibbleOrder kLowNibbleFirst{0, 1, 2, 3, 4, 5, 6, 7};

// Codes of 1 to 8 bits that follow each other without gaps, from the lowest bit of a little-endian word on.
struct BitFields {
  int bits;
  std::int64_t length;  // How many there are along the axis. The words must hold them.
  std::int64_t axis = 1;
  kernels::NibbleOrder order = kLowNibbleFirst;  // For 4 bits along axis 1.
};

// The codes in a matrix of words, as uint8. Along axis 0, a word has 32 bits.
TensorView unpack(const TensorView& words, const BitFields& fields);

// Which neighbouring rows or columns share their factors.
struct Sharing {
  std::int64_t size;
  std::int64_t period;              // The groups start anew after so many, as at each of stacked matrices.
  std::optional<TensorView> table;  // A row with the group of each, if those are in no order.
};

// value = (level - zero) * scale + offset. The three factors are matrices of one shape.
struct ScaledCodes {
  TensorView codes;  // Of one byte each.
  TensorView scales;
  Sharing rows;
  Sharing columns;
  std::optional<TensorView> zeros;
  std::optional<TensorView> offsets;
  std::vector<float> levels;  // What each of 16 or 256 codes stands for. Empty if its own value.
  int bits = 8;               // Of an unsigned code.
  float of_scales = 1;        // Multiplies each scale.
  float to_zeros = 0;         // Is added to each zero point.
};

// As float32. The factors must have a row and a column for each group.
TensorView dequantize(const ScaledCodes& scaled);

}  // namespace tensorloupe::compute
