#pragma once

#include "core/scan/engine/block_reader.h"
#include "core/scan/kernels/kernels.h"
#include "core/tensor/packed.h"

namespace tensorloupe {

// A block's elements as they are stored, which for packed and quantized ones is in bytes that several share.
// Most questions are answered from those, and only the stretches that need it are decoded. Offsets and counts
// are of elements. It is valid until the reader's next read.
class StoredBlock {
 public:
  // A walk in memory order, whose blocks have the usual size as they are stored.
  static Walk walk_of(const TensorView& view);

  StoredBlock(const TensorView& view, const Block& block, BlockReader& reader);

  // Some of what the reader gave.
  StoredBlock(const Dtype& dtype, std::span<const std::byte> elements, BlockReader& reader);

  const Dtype& dtype() const { return dtype_; }
  std::int64_t count() const { return count_; }
  std::span<const std::byte> bytes(std::int64_t offset, std::int64_t count) const {
    return bytes_.subspan(offset / unit_elements_ * unit_bytes_, count / unit_elements_ * unit_bytes_);
  }

  // The length of the stretch from `offset` on that `sweep` may take. It is 0 where too few are left.
  std::int64_t stretch_at(std::int64_t offset) const;

  // Absent where the stretch must be decoded. `has_specials` is a guess, as for the kernels.
  std::optional<kernels::Sweep> sweep(std::int64_t offset, std::int64_t count, bool has_specials) const;

  // False does not prove that a value is a NaN or an infinity.
  bool is_surely_finite() const;

  // At most kChunkElements, from the start of a stretch or a multiple of that many after it.
  Chunk decode(std::int64_t offset, std::int64_t count) const;

  // Calls visit(values, offset) for each chunk of a stretch, or of the whole.
  template <class Visit>
  void each_chunk(std::int64_t first, std::int64_t count, const Visit& visit) const {
    for (std::int64_t offset = first; offset < first + count; offset += BlockReader::kChunkElements) {
      std::visit([&](auto values) { visit(values, offset); },
                 decode(offset, std::min(BlockReader::kChunkElements, first + count - offset)));
    }
  }

 private:
  enum class Form : std::uint8_t { Plain, Packed, Quantized };

  const Dtype& dtype_;
  BlockReader& reader_;
  std::span<const std::byte> bytes_;
  std::int64_t count_;
  Form form_ = Form::Plain;
  Nibbles order_ = Nibbles::LowFirst;

  // So many elements take so many bytes.
  std::int64_t unit_elements_ = 1;
  std::int64_t unit_bytes_;
};

}  // namespace tensorloupe
