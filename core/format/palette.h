#pragma once

#include "core/format/picture.h"

// The colours of every picture, and the values that they stand for.
namespace tensorloupe::palette {

// The values at the two ends of a palette. A range about 0 gets the diverging one.
struct Range {
  double low;
  double high;

  bool is_diverging() const { return low < 0 && high > 0; }
};

// For those finite values, without their outliers. {0, 0} if there are none.
Range robust_range(std::vector<double> values, bool is_image);

// `fraction` is from 0 to 1.
Color shade(bool is_diverging, double fraction);

// Colours that neither palette comes near.
struct Special {
  Pixel pixel;
  std::string_view color_name;
};
inline constexpr Special kNan{{{255, 0, 255}, 'N'}, "magenta"};
inline constexpr Special kPosinf{{{255, 0, 0}, 'I'}, "red"};
inline constexpr Special kNeginf{{{0, 255, 255}, 'i'}, "cyan"};
inline constexpr Special kMixed{{{0, 255, 0}, 'X'}, "green"};
inline constexpr Special kAbove{{{255, 255, 255}, '>'}, "white"};
inline constexpr Special kBelow{{{0, 0, 0}, '<'}, "black"};

}  // namespace tensorloupe::palette
