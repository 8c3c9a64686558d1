#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace tensorloupe {

using Color = std::array<std::uint8_t, 3>;

struct Pixel {
  Color color{};
  char mark = ' ';  // What stands for it without colour. A blank is no part of the picture.
};

struct Picture {
  std::int64_t width = 0;
  std::vector<Pixel> pixels;  // Row by row.

  std::int64_t height() const { return std::ssize(pixels) / width; }
};

// What a console can show.
enum class Colors : std::uint8_t { None, Indexed, True };

// With colours, a line holds two rows as half blocks. Without, it holds one row of marks.
std::string picture_text(const Picture& picture, Colors colors);

// One character for each pixel, for a legend.
std::string swatches(const std::vector<Pixel>& pixels, Colors colors);

}  // namespace tensorloupe
