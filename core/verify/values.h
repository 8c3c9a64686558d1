#pragma once

#include "core/operations/shortcut.h"
#include "core/scan/engine/block_reader.h"

// The numbers of tensors in this process, in C order and in float64. A complex element gives two.
namespace tensorloupe::verify {

std::int64_t number_count(const LiveTensor& tensor);

// With no strides to speak of. `data` outlives it.
LiveTensor packed_tensor(const void* data, const Dtype& dtype, std::span<const std::int64_t> shape);

// Reads them part by part. It copies a tensor that is not contiguous.
class Numbers {
 public:
  static constexpr std::int64_t kMostAtOnce = 1024;

  explicit Numbers(const LiveTensor& tensor);

  // The first uses the room only if it must. Any thread may call either.
  using Room = std::array<double, kMostAtOnce>;
  std::span<const double> part(std::int64_t first, std::int64_t count, Room& room) const;
  void read(std::int64_t first, std::span<double> destination) const;

  // Calls `work` with the first position and the length of each part, on the team's threads if that pays.
  // It must not allocate.
  void each_part(const Team* team, FunctionRef<void(std::int64_t first, std::int64_t count)> work) const;

 private:
  const Dtype* dtype_;
  ChunkDecoder decoder_;
  const std::byte* bytes_;
  std::unique_ptr<std::byte[]> copy_;
  std::int64_t count_;
};

// All at once.
void widen(const LiveTensor& tensor, std::span<double> destination, const Team* team = nullptr);
std::vector<double> widened(const LiveTensor& tensor);

// A NaN if it has one.
double largest_magnitude(const LiveTensor& tensor);

// Of the numbers that are finite and not 0; or else 0.
double median_magnitude(const LiveTensor& tensor);

// Moves the operands of a reference a little, and differently each time. A run of a program always gets the
// same moves.
class Nudge {
 public:
  // With `parts_infinities`, those become huge numbers, so that their ties are broken too.
  Nudge(double relative, double absolute, bool parts_infinities)
      : relative_(relative), absolute_(absolute), parts_infinities_(parts_infinities) {}

  void apply(std::span<double> values);

 private:
  double relative_;
  double absolute_;
  bool parts_infinities_;
  std::uint64_t state_ = 0;
};

// The rows or the columns on which a large product is verified, in order: both sides of each multiple of 16,
// where tiles meet, and all that a first or a last tile could hold.
std::vector<std::int64_t> sampled_indices(std::int64_t length);

// Keeps copies of those.
class Samples {
 public:
  // The rows are on the last axis but one, if it has that.
  LiveTensor take(LiveTensor tensor, bool of_rows, bool of_columns);

 private:
  LiveTensor take_along(const LiveTensor& tensor, std::size_t axis);

  std::vector<std::vector<std::byte>> copies_;
};

}  // namespace tensorloupe::verify
