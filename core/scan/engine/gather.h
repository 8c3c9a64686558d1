#pragma once

#include "core/scan/engine/computed_memory.h"

namespace tensorloupe {

// Copies strided elements out of a tensor's memory with few reads. It keeps a scratch buffer, so each thread
// needs its own.
class Gatherer {
 public:
  explicit Gatherer(const TensorView& view);

  // Packs the elements at `address` and `axes`, which lie within the view, into `destination`: in C order,
  // and in the host's byte order. Throws on a fault.
  void gather(Address address, const Axes& axes, std::span<std::byte> destination);

 private:
  std::shared_ptr<Memory> memory_;
  const Dtype* dtype_;
  std::vector<std::byte> scratch_;
  std::unique_ptr<ComputedMemory::Reader> computer_;
};

// The same from a buffer of our own, where `source` is the element whose indices are all 0.
void gather_from(const std::byte* source, const Axes& axes, std::int64_t element_size,
                 std::byte* destination);

// The reverse.
void scatter_into(std::byte* destination, const Axes& axes, std::int64_t element_size,
                  const std::byte* source);

// Neighbours up to this many bytes apart are fetched in one read, gap and all: another read costs more.
inline constexpr std::int64_t kMaxGap = 512;

}  // namespace tensorloupe
