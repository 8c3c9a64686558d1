#include "core/scan/engine/lines.h"

namespace tensorloupe {
namespace {

bool is_faster(Axis other, Axis axis) {
  return other.length == 1 || std::abs(other.byte_stride) < std::abs(axis.byte_stride);
}

}  // namespace

void read_lines(const TensorView& view, const Block& starts, Axis axis, BlockReader& reader,
                const std::function<void(const LineRun&)>& visit) {
  Axes axes = starts.axes;
  auto place = axes.end();
  std::int64_t width = 1;
  while (place != axes.begin() && is_faster(*(place - 1), axis)) width *= (--place)->length;
  axes.insert(place, axis);

  const std::int64_t run = width == 1 ? axis.length : width;
  const Walk walk = Walk::in_c_order(view.with(starts.address, axes), Walk::usual_block_bytes(view));
  for (std::int64_t number = 0; number < walk.block_count(); ++number) {
    const Block block = walk.block(number);
    reader.each_chunk(reader.read(block), [&](auto values, std::int64_t offset) {
      for (std::int64_t at = block.first_position + offset; !values.empty();) {
        const std::int64_t count = std::min<std::int64_t>(std::ssize(values), run - (at % run));
        const std::int64_t row = at / width;
        visit(
            {values.first(count), width != 1, (row / axis.length * width) + (at % width), row % axis.length});
        values = values.subspan(count);
        at += count;
      }
    });
  }
}

bool is_last_axis_fastest(const TensorView& view) {
  return std::ranges::none_of(view.axes(), [&](const Axis& other) {
    return other.length != 1 && is_faster(other, view.axes().back());
  });
}

std::int64_t lines_per_block(const Axes& starts, Axis axis) {
  constexpr std::int64_t kElements = 1 << 19;
  constexpr std::int64_t kWidest = 2048;  // For reads that are long enough.
  std::int64_t width = 1;
  for (const Axis& other : starts) width *= is_faster(other, axis) ? other.length : 1;
  return std::clamp(kElements / axis.length, std::min(width, kWidest), 16 * kWidest);
}

}  // namespace tensorloupe
