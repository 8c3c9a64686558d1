#pragma once

#include "core/scan/engine/job.h"

namespace tensorloupe {

// A tensor's elements as bytes in C order, a block at a time, converted as `encode` does.
class ByteStream {
 public:
  struct Encoding {
    const Dtype* dtype;
    std::endian byte_order = std::endian::little;

    // 4-bit elements go two to a byte, the low half first. Otherwise each has a byte, whose upper half is 0.
    bool is_packed = false;
  };

  // How many values the conversion has changed so far.
  struct Losses {
    std::int64_t rounded = 0;
    std::int64_t overflowed = 0;
  };

  // What `next` throws for a value that the new dtype cannot hold.
  struct Misfit : std::exception {
    Misfit(const Scalar& held, std::int64_t at) : value(held), index(at) {}
    Scalar value;
    std::int64_t index;
  };

  ByteStream(const TensorView& view, Encoding encoding, Job& job);

  // Of the whole stream.
  std::int64_t size() const;

  // Empty at the end. The bytes are valid until the next call.
  std::span<const std::byte> next();

  // All of it, each part with its offset. In the second, several threads call `take`, and no loss is counted.
  using Take = std::function<void(std::int64_t offset, std::span<const std::byte>)>;
  void drain(const Take& take);
  void drain_in_any_order(const Take& take);

  // Of a sparse tensor, only the runs around its entries, and its last element. False if it takes nothing.
  bool drain_without_zeros(const Take& take);

  const Losses& losses() const { return losses_; }

 private:
  // What the reader gave, or else `bytes`. They are not packed yet.
  std::span<const std::byte> encoded(const Block& block, BlockReader& reader, std::vector<std::byte>& bytes,
                                     Losses& losses) const;
  void pack();
  bool converts() const;

  TensorView view_;
  Job* job_;
  const Dtype* dtype_;
  Encoding encoding_;
  Walk walk_;
  BlockReader reader_;
  std::int64_t next_block_ = 0;
  std::vector<std::byte> bytes_;
  std::optional<std::byte> odd_nibble_;
  Losses losses_;
};

// Writes `source` over `destination`, which has its dtype and shape, and shares no memory with it or with
// itself. Not a byte between the elements is written. An error says how many elements were written before it.
void scatter(TensorView source, TensorView destination, Job& job);

}  // namespace tensorloupe
