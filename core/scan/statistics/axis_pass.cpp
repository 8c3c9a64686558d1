// The statistics of each slice along an axis.
#include <algorithm>
#include <numeric>

#include "core/scan/statistics/column_tallies.h"
#include "core/scan/statistics/passes.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

// Where the axis is fast in memory, a slice on its own would use a few bytes of every read.
constexpr std::int64_t kRunBytes = 1024;
constexpr std::int64_t kColumnsPerTile = 4096;

constexpr std::int64_t kEnoughTasks = 32;
constexpr std::int64_t kBandElements = 1 << 20;
constexpr std::int64_t kShortestBand = 8192;  // Of one slice, whose tally is merged for each band.

// How many slices to read together. Where they are tiny, there would be a read for each.
std::int64_t slices_per_tile(const TensorView& slice, Axis axis) {
  const std::int64_t for_runs =
      kRunBytes / std::clamp<std::int64_t>(std::abs(axis.byte_stride), 1, kRunBytes);
  const std::int64_t for_blocks = kBlockBytes / slice.byte_count();
  return std::min(std::max(for_runs, for_blocks), axis.length);
}

// Neighbouring slices, of which `first` is the first.
struct Tile {
  TensorView first;
  std::int64_t byte_stride;
  std::span<Tally> tallies;

  Axis axis() const { return {std::ssize(tallies), byte_stride}; }
  Walk walk() const { return Walk::in_memory_order(first, kBlockBytes / std::ssize(tallies)); }
  Tile part(std::int64_t start, std::int64_t most) const {
    return {first.with(first.address() + (start * byte_stride), first.axes()), byte_stride,
            tallies.subspan(start, std::min(most, std::ssize(tallies) - start))};
  }
};

// Turns each block so that a slice's elements lie together.
void scan_as_slices(const Tile& tile, BlockReader& reader) {
  const Walk walk = tile.walk();
  for (std::int64_t number = 0; number < walk.block_count(); ++number) {
    Block block = walk.block(number);
    const std::int64_t bytes = block.element_count * tile.first.dtype().byte_size;
    block.axes.insert(block.axes.begin(), tile.axis());
    block.element_count *= std::ssize(tile.tallies);
    const std::span<const std::byte> elements = reader.read(block);
    for (std::int64_t i = 0; i < std::ssize(tile.tallies); ++i)
      tile.tallies[i].add({tile.first.dtype(), elements.subspan(i * bytes, bytes), reader}, walk,
                          block.first_position);
  }
}

// Turns the indices in `count` of an axis's places, from `first` on, into those in all of the shape.
void renumber(Tally& tally, const Shape& shape, std::int64_t axis, std::int64_t first, std::int64_t count) {
  const std::int64_t inner =
      std::accumulate(shape.begin() + axis + 1, shape.end(), std::int64_t{1}, std::multiplies());
  tally.renumber([&](std::int64_t index) {
    const std::int64_t line = index / inner;
    return (((line / count * shape[axis]) + first + (line % count)) * inner) + (index % inner);
  });
}

// So that a few long slices keep all threads busy, they are cut into bands along their slowest axis.
struct Bands {
  Bands(const TensorView& slice, std::int64_t slice_count, std::int64_t tile_count) {
    const auto slowest = std::ranges::max_element(
        slice.axes(), {}, [](Axis own) { return own.length == 1 ? 0 : std::abs(own.byte_stride); });
    axis = slowest - slice.axes().begin();
    const std::int64_t least = std::max(kShortestBand, kBandElements / slice_count);
    const std::int64_t most =
        std::min(kEnoughTasks / tile_count, Walk::in_memory_order(slice).element_count() / least);
    length = divide_up(slowest->length, std::max<std::int64_t>(most, 1));
    count = divide_up(slowest->length, length);
  }

  std::int64_t axis;
  std::int64_t length;
  std::int64_t count;
};

}  // namespace

std::vector<Tally> tallies_along(const TensorView& view, std::int64_t axis, Job& job) {
  const Axis along = view.axes()[axis];
  std::vector<Tally> tallies(along.length);
  if (view.element_count() == 0) return tallies;

  Axes others = view.axes();
  others.erase(others.begin() + axis);
  Axes turned = others;
  turned.insert(turned.begin(), along);
  if (const auto stored = StoredElements::of(view.with(view.address(), turned))) {
    const std::int64_t size = view.element_count() / along.length;
    for (std::int64_t i = 0; i < along.length; ++i)
      tallies[i] = tally_of(stored->condensed(1, i * size, size), job);
    return tallies;
  }
  const TensorView slice =
      with_rank(view.with(view.address(), others), std::max<std::int64_t>(view.rank() - 1, 1));
  const Walk walk = Walk::in_memory_order(slice);
  const bool has_columns = std::abs(along.byte_stride) == view.dtype().byte_size && along.length > 1 &&
                           suits_columns(view.dtype(), walk);
  const std::int64_t few = along.length == 1 ? 1 : slices_per_tile(slice, along);
  const std::int64_t width = has_columns ? kColumnsPerTile : few;
  const std::int64_t tile_count = divide_up(along.length, width);
  const Bands bands(slice, std::min(width, along.length), tile_count);
  const Shape shape = slice.shape();

  tallies.resize(bands.count * along.length);
  job.run(
      view, bands.count * tile_count, walk.element_count() * along.length,
      [&](std::int64_t number, BlockReader& reader) {
        const std::int64_t band = number / tile_count;
        const std::int64_t first = band * bands.length;
        const std::int64_t count = std::min(bands.length, shape[bands.axis] - first);
        const Tile tile = Tile{narrowed(slice, bands.axis, first, count), along.byte_stride,
                               std::span(tallies).subspan(band * along.length, along.length)}
                              .part(number % tile_count * width, width);
        if (!has_columns || !tally_columns(view.dtype(), tile.walk(), tile.axis(), reader, tile.tallies)) {
          std::ranges::fill(tile.tallies, Tally{});
          for (std::int64_t start = 0; start < std::ssize(tile.tallies); start += few)
            scan_as_slices(tile.part(start, few), reader);
        }
        for (Tally& tally : tile.tallies) renumber(tally, shape, bands.axis, first, count);
      });
  for (std::int64_t i = along.length; i < std::ssize(tallies); ++i)
    tallies[i % along.length].merge(tallies[i]);
  tallies.resize(along.length);
  for (Tally& tally : tallies) tally.repeat(walk.repeats());
  return tallies;
}

Tally tally_of_slices(const TensorView& view, std::int64_t axis, std::span<const Tally> slices) {
  const Shape shape = view.shape();
  Tally total;
  for (std::int64_t number = 0; number < std::ssize(slices); ++number) {
    Tally slice = slices[number];
    renumber(slice, shape, axis, number, 1);
    total.merge(slice);
  }
  return total;
}

}  // namespace tensorloupe
