#include "core/format/picture.h"

#include <fmt/core.h>

namespace tensorloupe {
namespace {

constexpr std::string_view kReset = "\x1b[0m";

// `layer` is 38 for the character and 48 for its background.
std::string escape(int layer, Color color, Colors colors) {
  if (colors == Colors::True) return fmt::format("\x1b[{};2;{};{};{}m", layer, color[0], color[1], color[2]);
  // The cube of 256-colour terminals has the levels 0, 95, 135, 175, 215 and 255.
  int index = 0;
  for (const int level : color) index = (6 * index) + (level < 48 ? 0 : level < 115 ? 1 : (level - 35) / 40);
  return fmt::format("\x1b[{};5;{}m", layer, 16 + index);
}

std::string half_blocks(Pixel upper, Pixel lower, Colors colors) {
  if (upper.mark != ' ' && lower.mark != ' ')
    return escape(38, upper.color, colors) + escape(48, lower.color, colors) + "▀";
  if (upper.mark == lower.mark) return std::string(kReset) + " ";
  const bool is_upper = lower.mark == ' ';
  return std::string(kReset) + escape(38, (is_upper ? upper : lower).color, colors) + (is_upper ? "▀" : "▄");
}

}  // namespace

std::string picture_text(const Picture& picture, Colors colors) {
  std::string text;
  for (std::int64_t row = 0; row < picture.height(); row += colors == Colors::None ? 1 : 2) {
    for (std::int64_t at = row * picture.width; at < (row + 1) * picture.width; ++at) {
      if (colors == Colors::None) {
        text += picture.pixels[at].mark;
      } else {
        text +=
            half_blocks(picture.pixels[at],
                        row + 1 < picture.height() ? picture.pixels[at + picture.width] : Pixel(), colors);
      }
    }
    while (text.ends_with(' ')) text.pop_back();
    text += std::string(colors == Colors::None ? "" : kReset) + "\n";
  }
  return text;
}

std::string swatches(const std::vector<Pixel>& pixels, Colors colors) {
  std::string text;
  for (const Pixel& pixel : pixels)
    text += colors == Colors::None ? std::string(1, pixel.mark) : escape(38, pixel.color, colors) + "█";
  return colors == Colors::None ? text : text + std::string(kReset);
}

}  // namespace tensorloupe
