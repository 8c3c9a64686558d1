#include <algorithm>

#include "core/scan/passes.h"

namespace tensorloupe {
namespace {

// How many slices to read together. Where the axis is fast in memory, a slice on its own would use a few
// bytes of every read; where slices are tiny, there would be a read for each.
std::int64_t slices_per_tile(const TensorView& slice, Axis axis) {
  constexpr std::int64_t kRunBytes = 1024;
  const std::int64_t for_runs =
      kRunBytes / std::clamp<std::int64_t>(std::abs(axis.byte_stride), 1, kRunBytes);
  const std::int64_t for_blocks = kBlockBytes / slice.byte_count();
  return std::min(std::max(for_runs, for_blocks), axis.length);
}

}  // namespace

// The copy keeps the view's order of axes, so that it is fetched in long runs.
TensorView local_copy(const TensorView& view, Job& job) {
  const Walk walk = Walk::in_memory_order(view);
  std::vector<std::byte> bytes;
  bytes.reserve(walk.element_count() * view.dtype().byte_size);
  job.each_block(view, walk, [&](std::span<const std::byte> elements, BlockReader&) {
    bytes.insert(bytes.end(), elements.begin(), elements.end());
    return true;
  });
  return {std::make_shared<BufferMemory>(Machine{}, std::move(bytes)), BufferMemory::kStart, view.dtype(),
          walk.axes_when_packed(view)};
}

Tally tally_of(const TensorView& view, Job& job) {
  const Walk walk = Walk::in_memory_order(view);
  std::vector<Tally> segments(walk.segment_count());
  job.run(view, std::ssize(segments), walk.element_count(), [&](std::int64_t segment, BlockReader& reader) {
    Tally tally;
    for (std::int64_t number = walk.first_block_of(segment); number < walk.first_block_of(segment + 1);
         ++number) {
      const Block block = walk.block(number);
      tally.add(view.dtype(), reader.read(block), reader, walk, block.first_position);
    }
    segments[segment] = tally;
  });

  Tally total;
  for (const Tally& segment : segments) total.merge(segment);
  total.repeat(walk.repeats());
  return total;
}

std::vector<Tally> tallies_along(const TensorView& view, std::int64_t axis, Job& job) {
  const Axis along = view.axes()[axis];
  std::vector<Tally> tallies(along.length);
  if (view.element_count() == 0) return tallies;

  Axes others = view.axes();
  others.erase(others.begin() + axis);
  const TensorView slice = view.with(view.address(), others);
  const std::int64_t tile = along.length == 1 ? 1 : slices_per_tile(slice, along);
  const Walk walk = Walk::in_memory_order(slice, kBlockBytes / tile);

  const auto scan_tile = [&](std::int64_t number, BlockReader& reader) {
    const std::int64_t first = number * tile;
    const std::int64_t slices = std::min(tile, along.length - first);
    for (std::int64_t block_number = 0; block_number < walk.block_count(); ++block_number) {
      Block block = walk.block(block_number);
      const std::int64_t bytes = block.element_count * view.dtype().byte_size;
      block.address = block.address + (first * along.byte_stride);
      block.axes.insert(block.axes.begin(), {slices, along.byte_stride});
      block.element_count *= slices;
      const std::span<const std::byte> elements = reader.read(block);
      for (std::int64_t i = 0; i < slices; ++i) {
        tallies[first + i].add(view.dtype(), elements.subspan(i * bytes, bytes), reader, walk,
                               block.first_position);
      }
    }
  };
  job.run(view, divide_up(along.length, tile), walk.element_count() * along.length, scan_tile);
  for (Tally& tally : tallies) tally.repeat(walk.repeats());
  return tallies;
}

}  // namespace tensorloupe
