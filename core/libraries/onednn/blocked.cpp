#include "core/libraries/onednn/blocked.h"

#include <algorithm>

namespace tensorloupe {
namespace {

class BlockedMemory final : public DecodedMemory {
 public:
  BlockedMemory(TensorView stored, Blocking blocking)
      : DecodedMemory(stored.memory()->machine(), Encoding::Blocked),
        stored_(std::move(stored)),
        blocking_(std::move(blocking)),
        size_(stored_.dtype().byte_size) {}

  std::shared_ptr<Memory> open(Range /*range*/, OpenRequest& opening) override {
    return std::make_shared<BlockedMemory>(stored_.opened(opening), blocking_);
  }
  bool concurrent() const override { return stored_.memory()->concurrent(); }

 private:
  // What one axis adds to an element's place.
  std::int64_t share(std::int64_t axis, std::int64_t index) const {
    std::int64_t place = 0;
    std::int64_t stride = 1;
    for (std::size_t i = blocking_.blocks.size(); i-- > 0;) {
      const Blocking::Block& block = blocking_.blocks[i];
      if (block.axis == axis) {
        place += index % block.length * stride;
        index /= block.length;
      }
      stride *= block.length;
    }
    return place + (index * blocking_.strides[axis]);
  }

  Shape places(std::int64_t first, std::int64_t count) const {
    Shape index = unravel(first, blocking_.shape);
    Shape shares(index.size());
    std::int64_t place = 0;
    for (std::int64_t axis = 0; axis < std::ssize(index); ++axis)
      place += shares[axis] = share(axis, index[axis]);
    Shape found(count);
    for (std::int64_t& next : found) {
      next = place;
      for (std::int64_t axis = std::ssize(index) - 1; axis >= 0; --axis) {
        if (++index[axis] == blocking_.shape[axis]) index[axis] = 0;
        place -= shares[axis];
        place += shares[axis] = share(axis, index[axis]);
        if (index[axis] != 0) break;
      }
    }
    return found;
  }

  // Elements that lie close together come in one read, with all that is between them.
  std::optional<Fault> gather(std::span<const std::int64_t> places, std::byte* elements) const {
    constexpr std::int64_t kWidestSpacing = 64;
    const auto [low, high] = std::ranges::minmax(places);
    if (high - low > kWidestSpacing * std::ssize(places)) {
      const std::int64_t half = std::ssize(places) / 2;
      if (auto fault = gather(places.first(half), elements)) return fault;
      return gather(places.subspan(half), elements + (half * size_));
    }
    std::vector<std::byte> bytes((high - low + 1) * size_);
    if (auto fault = stored_.memory()->read(stored_.address() + (low * size_), bytes)) return fault;
    for (const std::int64_t place : places)
      elements = std::copy_n(&bytes[(place - low) * size_], size_, elements);
    return std::nullopt;
  }

  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    constexpr std::int64_t kBatch = 4096;
    const std::int64_t first = offset / size_;
    const std::int64_t count = divide_up(offset + std::ssize(destination), size_) - first;
    std::vector<std::byte> elements(count * size_);
    for (std::int64_t done = 0; done < count; done += kBatch) {
      if (auto fault = gather(places(first + done, std::min(kBatch, count - done)), &elements[done * size_]))
        return fault;
    }
    std::copy_n(elements.begin() + (offset % size_), destination.size(), destination.begin());
    return std::nullopt;
  }

  TensorView stored_;
  Blocking blocking_;
  std::int64_t size_;
};

}  // namespace

std::int64_t stored_length(const Blocking& blocking) {
  Shape tiles = blocking.shape;
  std::int64_t length = 1;
  for (const Blocking::Block& block : blocking.blocks) {
    length = checked_multiply(length, block.length);
    tiles[block.axis] = divide_up(tiles[block.axis], block.length);
  }
  for (std::size_t axis = 0; axis < tiles.size(); ++axis)
    length = checked_add(length, checked_multiply(tiles[axis] - 1, blocking.strides[axis]));
  return length;
}

TensorView blocked_view(const TensorView& stored, const Blocking& blocking) {
  return decoded_view(std::make_shared<BlockedMemory>(stored, blocking), stored.dtype(), blocking.shape);
}

}  // namespace tensorloupe
