// AddressSanitizer has a byte of shadow for every eight: 0 if all are valid, up to 7 for that many, or a
// code.
//
// A chunk of glibc's has two words before its data: the size of the chunk before, if that is free, and its
// own size. Bit 0 of that says that the chunk before is in use, and bit 1 that this one is a mapping of its
// own. The last chunk of a heap is its free rest. A small chunk that is freed goes to a list of its thread's,
// where it still counts as in use. The first chunk of a heap has those lists.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/cancellation.h"
#include "core/target/program_memory.h"
#include "core/target/zeros.h"

namespace tensorloupe {
namespace {

constexpr std::uint64_t kChunkHeader = 16;
constexpr std::uint64_t kSmallestChunk = 32;
constexpr std::uint64_t kPreviousInUse = 1;
constexpr std::uint64_t kIsMapping = 2;

Doubt freed(std::string_view witness) {
  return {"freed", fmt::format("{} has this memory as freed, so these values may be anything", witness)};
}

Doubt overlong(std::string_view witness, std::uint64_t valid) {
  return {
      "past its allocation",
      fmt::format("{} has a block here that ends after {} bytes, so the rest is other data", witness, valid)};
}

std::optional<Doubt> sanitizer_doubt(Memory& memory, Range range) {
  constexpr std::uint64_t kShadowStart = 0x7fff8000;
  constexpr std::uint64_t kLowestShadowed = 1ULL << 44;  // The shadow of less may be an ordinary heap.
  constexpr std::uint64_t kMostShadowBytes = 1 << 16;
  constexpr auto kEnded = std::to_array<std::uint8_t>({0xfd, 0xf5, 0xf8});
  constexpr auto kRedZones = std::to_array<std::uint8_t>({0xfa, 0xf1, 0xf2, 0xf3, 0xf9});
  const std::uint64_t first = range.begin.value / 8;
  std::array<std::byte, 1> probe{};
  if (range.begin.value < kLowestShadowed || memory.read({kShadowStart + first}, probe)) return std::nullopt;
  std::vector<std::uint8_t> shadow(std::min(((range.end().value - 1) / 8) - first + 1, kMostShadowBytes));
  if (memory.read({kShadowStart + first}, std::as_writable_bytes(std::span(shadow)))) return std::nullopt;
  if (std::ranges::count(kEnded, shadow.front()) != 0) return freed("AddressSanitizer");
  const auto stop = std::ranges::find_if(shadow, [](std::uint8_t code) { return code != 0; });
  if (stop == shadow.end() || (*stop >= 8 && std::ranges::count(kRedZones, *stop) == 0)) return std::nullopt;
  const std::uint64_t end = (8 * (first + (stop - shadow.begin()))) + (*stop < 8 ? *stop : 0);
  if (end >= range.end().value) return std::nullopt;
  return overlong("AddressSanitizer", std::max(end, range.begin.value) - range.begin.value);
}

struct Chunk {
  std::uint64_t start;
  std::uint64_t previous_size;
  std::uint64_t size_and_flags;

  std::uint64_t size() const { return size_and_flags & ~std::uint64_t{7}; }
  std::uint64_t end() const { return start + size(); }
  bool is_plausible() const {
    constexpr std::uint64_t kLargest = 1ULL << 40;
    return size() >= kSmallestChunk && size() < kLargest && size() % kChunkHeader == 0;
  }
};

std::optional<Chunk> chunk_at(Memory& memory, std::uint64_t start) {
  std::array<std::uint64_t, 2> words{};
  if (memory.read({start}, std::as_writable_bytes(std::span(words)))) return std::nullopt;
  return Chunk{start, words[0], words[1]};
}

// Data may look like a chunk, but not like all the chunks from there to the end of a mapping.
bool is_in_heap(Memory& memory, Chunk chunk) {
  constexpr int kEnoughChunks = 1 << 14;
  for (int i = 0; i < kEnoughChunks; ++i) {
    poll_cancellation();
    if (!chunk.is_plausible() || (chunk.size_and_flags & kIsMapping) != 0) return false;
    const std::optional<Chunk> next = chunk_at(memory, chunk.end());
    if (!next) return chunk.end() % kPageBytes == 0 && chunk_at(memory, chunk.end() - kChunkHeader);
    if ((next->size_and_flags & kPreviousInUse) == 0 && next->previous_size != chunk.size()) return false;
    chunk = *next;
  }
  return true;
}

// Its first word is the next of the list, scrambled by its own address, and its second a random key that all
// those chunks share.
bool is_in_thread_cache(Memory& memory, const Chunk& chunk) {
  constexpr std::uint64_t kLargestCached = 0x410;
  constexpr std::uint64_t kLargestAddress = 1ULL << 48;
  const std::optional<Chunk> words =
      chunk.size() <= kLargestCached ? chunk_at(memory, chunk.start + kChunkHeader) : std::nullopt;
  if (!words || words->size_and_flags < kLargestAddress || words->start < (1ULL << 40)) return false;
  const std::uint64_t next = words->previous_size ^ (words->start >> 12);
  const std::optional<Chunk> other = next == 0 ? std::nullopt : chunk_at(memory, next);
  return next == 0 || (other && other->size_and_flags == words->size_and_flags);
}

std::optional<Doubt> malloc_doubt(Memory& memory, Range range) {
  const std::optional<Chunk> chunk = range.begin.value % kChunkHeader == 0
                                         ? chunk_at(memory, range.begin.value - kChunkHeader)
                                         : std::nullopt;
  // An array that is filled with one integer could pass for many chunks.
  if (!chunk || !chunk->is_plausible() || chunk->previous_size == chunk->size_and_flags) return std::nullopt;
  if ((chunk->size_and_flags & 7) == kIsMapping) {
    const bool is_one = chunk->previous_size == chunk->start % kPageBytes && chunk->end() % kPageBytes == 0;
    if (!is_one || range.end().value <= chunk->end()) return std::nullopt;
    return overlong("malloc", chunk->size() - kChunkHeader);
  }
  const std::optional<Chunk> next = chunk_at(memory, chunk->end());
  const bool is_free =
      !next || (next->size_and_flags & kPreviousInUse) == 0 || is_in_thread_cache(memory, *chunk);
  const std::uint64_t usable = chunk->size() - sizeof(std::uint64_t);
  if ((!is_free && std::cmp_less_equal(range.size, usable)) || !is_in_heap(memory, *chunk))
    return std::nullopt;
  return is_free ? freed("malloc") : overlong("malloc", usable);
}

}  // namespace

std::optional<Doubt> allocator_doubt(Memory& memory, Range range) {
  if (memory.machine().pointer_size != 8 || memory.machine().byte_order != std::endian::native)
    return std::nullopt;
  if (std::optional<Doubt> doubt = sanitizer_doubt(memory, range)) return doubt;
  return malloc_doubt(memory, range);
}

}  // namespace tensorloupe
