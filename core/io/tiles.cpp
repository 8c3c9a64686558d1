#include "core/io/tiles.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/io/cursor.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

// "[0:4, 8:16]"
std::string box_text(const Shape& start, const Shape& lengths) {
  std::vector<std::string> ranges(start.size());
  for (std::size_t axis = 0; axis < start.size(); ++axis)
    ranges[axis] = fmt::format("{}:{}", start[axis], start[axis] + lengths[axis]);
  return "[" + join(ranges, ", ") + "]";
}

std::string tile_text(const Tile& tile) {
  return box_text(tile.start, tile.view.shape()) + (tile.place.empty() ? "" : " in " + tile.place);
}

// The tiles' edges cut the tensor into cells, of which each lies in one tile.
class TileGrid {
 public:
  TileGrid(const Shape& shape, const std::vector<Tile>& tiles) : cuts_(shape.size()) {
    constexpr std::uint64_t kMostCells = 1 << 22;
    std::int64_t count = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      Shape& cuts = cuts_[axis] = {0, shape[axis]};
      for (const Tile& tile : tiles) {
        const std::int64_t end = checked_add(tile.start[axis], tile.view.axes()[axis].length);
        if (tile.start[axis] < 0 || end > shape[axis])
          throw damaged(fmt::format("its piece {} reaches out of it", tile_text(tile)));
        cuts.insert(cuts.end(), {tile.start[axis], end});
      }
      std::ranges::sort(cuts);
      cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());
      count = at_most(kMostCells, count * (cuts.size() - 1), "cells between the edges of its pieces");
    }
    owners_.resize(count, -1);
    for (std::size_t i = 0; i < tiles.size(); ++i) claim(tiles, static_cast<std::int64_t>(i), 0, 0);
    const auto gap = std::ranges::find(owners_, -1);
    if (gap == owners_.end()) return;
    Shape start =
        unravel(gap - owners_.begin(),
                mapped(cuts_, [](const Shape& cuts) -> std::int64_t { return std::ssize(cuts) - 1; }));
    Shape lengths;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      lengths.push_back(cuts_[axis][start[axis] + 1] - cuts_[axis][start[axis]]);
      start[axis] = cuts_[axis][start[axis]];
    }
    throw damaged("its pieces do not cover it: none has " + box_text(start, lengths));
  }

  std::int64_t owner_of(const Shape& index) const {
    std::int64_t cell = 0;
    for (std::size_t axis = 0; axis < cuts_.size(); ++axis)
      cell = (cell * (std::ssize(cuts_[axis]) - 1)) + place(axis, index[axis]);
    return owners_[cell];
  }

 private:
  std::int64_t place(std::size_t axis, std::int64_t index) const {
    return std::ranges::upper_bound(cuts_[axis], index) - cuts_[axis].begin() - 1;
  }

  void claim(const std::vector<Tile>& tiles, std::int64_t owner, std::size_t axis, std::int64_t cell) {
    const Tile& tile = tiles[owner];
    if (axis == cuts_.size()) {
      if (const std::int64_t other = std::exchange(owners_[cell], owner); other != -1)
        throw damaged(fmt::format("its pieces overlap: {} and {}", tile_text(tiles[other]), tile_text(tile)));
      return;
    }
    const std::int64_t end = place(axis, tile.start[axis] + tile.view.axes()[axis].length);
    for (std::int64_t at = place(axis, tile.start[axis]); at < end; ++at)
      claim(tiles, owner, axis + 1, (cell * (std::ssize(cuts_[axis]) - 1)) + at);
  }

  std::vector<Shape> cuts_;
  Shape owners_;
};

class TiledMemory final : public DecodedMemory {
 public:
  TiledMemory(Shape shape, std::vector<Tile> tiles)
      : DecodedMemory(tiles.front().view.memory()->machine(), Encoding::Blocked),
        shape_(std::move(shape)),
        tiles_(std::move(tiles)),
        grid_(shape_, tiles_),
        is_concurrent_(
            std::ranges::all_of(tiles_, [](const Tile& tile) { return tile.view.memory()->concurrent(); })) {}

  bool concurrent() const override { return is_concurrent_; }

 private:
  // A read from a tile goes on for as long as its C order is also the tensor's.
  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    const std::int64_t size = tiles_.front().view.dtype().byte_size;
    while (!destination.empty()) {
      const Shape index = unravel(offset / size, shape_);
      const Tile& tile = tiles_[grid_.owner_of(index)];
      std::int64_t inside = offset % size;
      std::int64_t stride = size;
      std::int64_t run = size;
      bool has_whole_rows = true;
      for (std::size_t axis = shape_.size(); axis-- > 0;) {
        const std::int64_t length = tile.view.axes()[axis].length;
        inside += (index[axis] - tile.start[axis]) * stride;
        stride *= length;
        if (has_whole_rows) run = stride;
        has_whole_rows = has_whole_rows && length == shape_[axis];
      }
      const std::int64_t count = std::min<std::int64_t>(run - (inside % run), std::ssize(destination));
      if (auto fault = tile.view.memory()->read(tile.view.address() + inside, destination.first(count)))
        return fault;
      destination = destination.subspan(count);
      offset += count;
    }
    return std::nullopt;
  }

  Shape shape_;
  std::vector<Tile> tiles_;  // Each is contiguous in C order.
  TileGrid grid_;
  bool is_concurrent_;
};

}  // namespace

TensorView tiled_view(const Shape& shape, std::vector<Tile> tiles) {
  if (tiles.empty()) throw damaged("it has no piece");
  const TensorView first = tiles.front().view;
  TensorView whole(first.memory(), first.address(), first.dtype(),
                   packed_axes(shape, first.dtype().byte_size, Order::C));
  if (whole.element_count() == 0) return whole;
  std::erase_if(tiles, [](const Tile& tile) { return tile.view.element_count() == 0; });
  if (tiles.empty()) throw damaged("its pieces do not cover it");
  if (tiles.size() == 1 && tiles.front().view.shape() == shape) return tiles.front().view;
  for (Tile& tile : tiles) {
    poll_cancellation();
    if (tile.start.size() != shape.size() || tile.view.rank() != whole.rank() ||
        &tile.view.dtype() != &first.dtype())
      throw damaged("its pieces differ in rank or dtype");
    if (!tile.view.is_contiguous(Order::C))
      tile.view =
          reshaped(compute::reshape(compute::astype(tile.view, first.dtype()), {-1}), tile.view.shape());
    tile.view = tile.view.opened();
    if (tile.view.memory()->machine().byte_order != tiles.front().view.memory()->machine().byte_order)
      throw Error(ErrorKind::Unsupported, "its pieces differ in byte order", "save it whole");
  }
  return decoded_view(std::make_shared<TiledMemory>(shape, std::move(tiles)), first.dtype(), shape);
}

}  // namespace tensorloupe
