#include "core/io/png.h"

#include <png.h>

namespace tensorloupe {

void write_png(const Picture& picture, Sink& sink) {
  std::vector<std::uint8_t> samples;
  for (const auto& [color, mark] : picture.pixels)
    samples.insert(samples.end(),
                   {color[0], color[1], color[2], static_cast<std::uint8_t>(mark == ' ' ? 0 : 255)});
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(picture.width),
                  .height = static_cast<png_uint_32>(picture.height()),
                  .format = PNG_FORMAT_RGBA,
                  .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> file(size);
  if (png_image_write_to_memory(&image, file.data(), &size, 0, samples.data(), 0, nullptr) == 0)
    throw Error(ErrorKind::Limit, std::string("cannot make the picture: ") + image.message,
                "give a smaller --width");
  sink.write(std::span(file).first(size));
}

}  // namespace tensorloupe
