#include "core/scan/engine/byte_stream.h"

#include <cstring>

#include "core/base/copy_all.h"
#include "core/dtype/encode.h"
#include "core/scan/sparse/condensed.h"

namespace tensorloupe {
namespace {

// A block stays as small after its conversion as it is before.
Walk walk_for(const TensorView& view, const Dtype& target) {
  const std::int64_t growth = std::max<std::int64_t>(target.byte_size / view.dtype().byte_size, 1);
  return Walk::in_c_order(view, Walk::c_order_block_bytes(view) / growth);
}

}  // namespace

ByteStream::ByteStream(const TensorView& view, Encoding encoding, Job& job)
    : view_(view),
      job_(&job),
      dtype_(&view.dtype()),
      encoding_(encoding),
      walk_(walk_for(view, *encoding.dtype)),
      reader_(job.reader_for(view)) {
  encoding_.is_packed = encoding.is_packed && encoding.dtype->bits != 0;
  require_affordable(view, walk_.element_count());
}

std::int64_t ByteStream::size() const {
  const std::int64_t count = walk_.element_count();
  return encoding_.is_packed ? divide_up(count, 2) : checked_multiply(count, encoding_.dtype->byte_size);
}

std::span<const std::byte> ByteStream::encoded(const Block& block, BlockReader& reader,
                                               std::vector<std::byte>& bytes, Losses& losses) const {
  const Dtype& target = *encoding_.dtype;
  const std::span<const std::byte> elements = reader.read(block);
  if (!converts()) return elements;
  bytes.resize(block.element_count * target.byte_size);
  const auto convert = [&]<class T>(std::span<const T> values, std::int64_t offset) {
    std::byte* const out = &bytes[offset * target.byte_size];
    if (std::is_floating_point_v<T> && target.kind == NumberKind::Real && target.byte_size == sizeof(T)) {
      std::memcpy(out, values.data(), values.size_bytes());
      return;
    }
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const Scalar value = to_scalar(*dtype_, values[i]);
      const Fit fit = encode(target, value, out + (i * target.byte_size));
      if (fit == Fit::Impossible) throw Misfit(value, block.first_position + offset + i);
      losses.rounded += fit == Fit::Rounded ? 1 : 0;
      losses.overflowed += fit == Fit::Overflowed ? 1 : 0;
    }
  };
  if (&target != dtype_) {
    reader.each_chunk(elements, convert);
  } else {
    copy_all(elements, bytes.begin());
  }
  if (encoding_.byte_order != std::endian::native) swap_byte_order(target, bytes);
  if (target.bits != 0) {
    for (std::byte& byte : bytes) byte &= std::byte{0xf};
  }
  return bytes;
}

// A block may end in the middle of a byte.
void ByteStream::pack() {
  if (odd_nibble_) bytes_.insert(bytes_.begin(), *odd_nibble_);
  odd_nibble_.reset();
  if (bytes_.size() % 2 != 0) {
    if (next_block_ < walk_.block_count()) {
      odd_nibble_ = bytes_.back();
    } else {
      bytes_.emplace_back();
    }
  }
  for (std::size_t i = 0; i < bytes_.size() / 2; ++i) bytes_[i] = bytes_[2 * i] | bytes_[(2 * i) + 1] << 4;
  bytes_.resize(bytes_.size() / 2);
}

std::span<const std::byte> ByteStream::next() {
  if (next_block_ == 0) job_->begin_pass(walk_.element_count());
  while (next_block_ < walk_.block_count()) {
    const std::span<const std::byte> bytes = encoded(walk_.block(next_block_++), reader_, bytes_, losses_);
    if (!encoding_.is_packed) return bytes;
    pack();
    if (!bytes_.empty()) return bytes_;
  }
  return {};
}

void ByteStream::drain(const Take& take) {
  std::int64_t offset = 0;
  for (auto bytes = next(); !bytes.empty(); offset += std::ssize(bytes), bytes = next()) take(offset, bytes);
}

bool ByteStream::converts() const {
  return encoding_.dtype != dtype_ || encoding_.byte_order != std::endian::native || dtype_->bits != 0;
}

bool ByteStream::drain_without_zeros(const Take& take) {
  constexpr std::int64_t kPageBytes = 4096;
  const std::optional<StoredElements> stored = converts() ? std::nullopt : StoredElements::of(view_);
  if (!stored) return false;
  const auto& [indices, values] = stored->entries();
  const std::int64_t width = dtype_->byte_size;
  take(size() - width, std::vector<std::byte>(width));
  job_->begin_pass(std::ssize(indices));
  for (std::size_t first = 0, end = 0; first < indices.size(); first = end) {
    for (bytes_.clear(); end < indices.size() && std::ssize(bytes_) < kBlockBytes; ++end) {
      const std::int64_t offset = (indices[end] - indices[first]) * width;
      if (offset - std::ssize(bytes_) > kPageBytes) break;
      bytes_.resize(offset + width);
      std::memcpy(&bytes_[offset], &values[end * width], width);
    }
    job_->checkpoint(static_cast<std::int64_t>(end - first));
    take(indices[first] * width, bytes_);
  }
  return true;
}

void ByteStream::drain_in_any_order(const Take& take) {
  if (encoding_.is_packed) return drain(take);
  job_->run(
      view_, walk_.segment_count(), walk_.element_count(), [&](std::int64_t segment, BlockReader& reader) {
        std::vector<std::byte> bytes;
        Losses uncounted;
        for (const std::int64_t number : walk_.blocks_of(segment)) {
          const Block block = walk_.block(number);
          take(block.first_position * encoding_.dtype->byte_size, encoded(block, reader, bytes, uncounted));
        }
      });
}

}  // namespace tensorloupe
