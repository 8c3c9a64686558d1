// The statistics of each slice along an axis.
#include <algorithm>

#include "core/scan/statistics/column_tallies.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

// Where the axis is fast in memory, a slice on its own would use a few bytes of every read.
constexpr std::int64_t kRunBytes = 1024;
constexpr std::int64_t kColumnsPerTile = 4096;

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

// Takes each block as it lies. False if that would lose accuracy.
bool scan_as_columns(const Tile& tile, BlockReader& reader) {
  const Walk walk = tile.walk();
  ColumnTallies columns(tile.first.dtype(), walk, tile.tallies);
  for (std::int64_t number = 0; number < walk.block_count(); ++number) {
    Block block = walk.block(number);
    block.axes.push_back(tile.axis());
    block.element_count *= std::ssize(tile.tallies);
    if (!columns.add(reader.read(block), reader)) return false;
  }
  return true;
}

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
  const Tile whole{view.with(view.address(), others), along.byte_stride, tallies};
  const Walk walk = Walk::in_memory_order(whole.first);
  const bool has_columns = std::abs(along.byte_stride) == view.dtype().byte_size && along.length > 1 &&
                           ColumnTallies::takes(view.dtype(), walk);
  const std::int64_t few = along.length == 1 ? 1 : slices_per_tile(whole.first, along);
  const std::int64_t width = has_columns ? kColumnsPerTile : few;

  job.run(view, divide_up(along.length, width), walk.element_count() * along.length,
          [&](std::int64_t number, BlockReader& reader) {
            const Tile tile = whole.part(number * width, width);
            if (has_columns && scan_as_columns(tile, reader)) return;
            std::ranges::fill(tile.tallies, Tally{});
            for (std::int64_t start = 0; start < std::ssize(tile.tallies); start += few)
              scan_as_slices(tile.part(start, few), reader);
          });
  for (Tally& tally : tallies) tally.repeat(walk.repeats());
  return tallies;
}

Tally tally_of_slices(const TensorView& view, std::int64_t axis, std::span<const Tally> slices) {
  const std::int64_t inner = packed_axes(view.shape(), 1, Order::C)[axis].byte_stride;
  Tally total;
  for (std::int64_t number = 0; number < std::ssize(slices); ++number) {
    Tally slice = slices[number];
    slice.renumber([&](std::int64_t index) {
      return (((index / inner * std::ssize(slices)) + number) * inner) + (index % inner);
    });
    total.merge(slice);
  }
  return total;
}

}  // namespace tensorloupe
