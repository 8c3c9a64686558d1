#pragma once

#include <functional>
#include <variant>

#include "core/scan/engine/gather.h"
#include "core/scan/engine/walk.h"

namespace tensorloupe {

// Decoded elements, in the narrowest of these types that holds every value of their dtype exactly.
using Chunk = std::variant<std::span<const float>, std::span<const double>, std::span<const std::int64_t>,
                           std::span<const std::uint64_t>, std::span<const Complex>>;

// `scratch` has room for that many of the chunk's type, and is aligned.
using ChunkDecoder = Chunk (*)(const Dtype&, const std::byte* elements, std::size_t count,
                               std::byte* scratch);
ChunkDecoder decoder_for(const Dtype& dtype);

// One thread's buffers for reading a tensor block by block, and decoding each block chunk by chunk.
class BlockReader {
 public:
  // A chunk stays in the L1 cache while several kernels pass over it.
  static constexpr std::int64_t kChunkElements = 4096;

  // `checkpoint` is told the size of each block before it is read, and may throw.
  BlockReader(const TensorView& view, std::function<void(std::int64_t)> checkpoint);

  // Tells which alternative the chunks of `dtype` hold.
  static Chunk empty_chunk(const Dtype& dtype);

  // The block's elements, packed, and valid until the next read.
  std::span<const std::byte> read(const Block& block);

  // The same for the `bytes` that `count` packed or quantized elements share.
  std::span<const std::byte> read_shared(const TensorView& bytes, std::int64_t count);

  // Room for a chunk that the caller decodes, in the place of the last one.
  std::span<float> chunk_of_floats(std::int64_t count);

  // Some of what `read` gave. The chunk is valid until the next.
  Chunk decode(const std::byte* elements, std::int64_t count);

  // Calls visit(values, offset) for each chunk of `elements`, a part of what `read` gave. `values` is one of
  // Chunk's alternatives, and `offset` counts the elements before it.
  template <class Visit>
  void each_chunk(std::span<const std::byte> elements, const Visit& visit) {
    const std::int64_t count = std::ssize(elements) / dtype_->byte_size;
    for (std::int64_t offset = 0; offset < count; offset += kChunkElements) {
      const Chunk chunk =
          decode(&elements[offset * dtype_->byte_size], std::min(kChunkElements, count - offset));
      std::visit([&](auto values) { visit(values, offset); }, chunk);
    }
  }

 private:
  // Aligned so that no vector load straddles two cache lines, and not cleared, which a small scan would feel.
  class Buffer {
   public:
    std::byte* reserve(std::size_t size);

   private:
    struct alignas(64) CacheLine {
      std::array<std::byte, 64> bytes;
    };
    std::unique_ptr<CacheLine[]> lines_;
    std::size_t count_ = 0;
  };

  const Dtype* dtype_;
  ChunkDecoder decoder_;
  Gatherer gatherer_;
  std::function<void(std::int64_t)> checkpoint_;
  Buffer block_;
  Buffer decoded_;
};

// These three are for work that has no Job, and poll for Ctrl-C at each block. The view is opened.
BlockReader reader_of(const TensorView& view);
std::vector<std::byte> bytes_in_c_order(const TensorView& view);

// Calls visit(values, index) for each chunk in C order, as `BlockReader::each_chunk` does.
template <class Visit>
void each_chunk_of(const TensorView& view, const Visit& visit) {
  BlockReader reader = reader_of(view);
  const Walk walk = Walk::in_c_order(view);
  for (std::int64_t number = 0; number < walk.block_count(); ++number) {
    const Block block = walk.block(number);
    reader.each_chunk(reader.read(block), [&](auto values, std::int64_t offset) {
      visit(values, block.first_position + offset);
    });
  }
}

// A value from a chunk, as `dtype.decode` would have given it.
template <class T>
Scalar to_scalar(const Dtype& dtype, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    switch (dtype.kind) {
      case NumberKind::Bool:
        return value != 0;
      case NumberKind::Signed:
        return static_cast<std::int64_t>(value);
      case NumberKind::Unsigned:
        return static_cast<std::uint64_t>(value);
      default:
        return static_cast<double>(value);
    }
  } else {
    return value;
  }
}

bool is_finite(auto value) { return std::isfinite(std::real(value)) && std::isfinite(std::imag(value)); }

template <class T>
bool has_nan(T value) {
  if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, Complex>)
    return std::isnan(std::real(value)) || std::isnan(std::imag(value));
  return false;
}

}  // namespace tensorloupe
