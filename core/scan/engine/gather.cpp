#include "core/scan/engine/gather.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/cancellation.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kScratchBytes = std::int64_t{512} << 10;
constexpr std::size_t kPiecesPerBatch = 1024;

// An axis, with its byte stride in the memory and in the destination.
struct Loop {
  std::int64_t length;
  std::int64_t source;
  std::int64_t destination;
};
using Loops = std::vector<Loop>;

// From the largest source stride to the smallest, with the axes that run on into each other merged.
Loops loops_for(const Axes& axes, std::int64_t element_size) {
  const Axes packed = packed_axes(shape_of(axes), element_size, Order::C);
  Loops loops;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Loop loop{axes[i].length, axes[i].byte_stride, packed[i].byte_stride};
    if (loop.length == 1) continue;
    if (!loops.empty() && loops.back().source % loop.length == 0 &&
        loops.back().source / loop.length == loop.source) {
      loops.back() = {loops.back().length * loop.length, loop.source, loop.destination};
    } else {
      loops.push_back(loop);
    }
  }
  std::ranges::stable_sort(loops, std::greater{}, [](const Loop& loop) { return std::abs(loop.source); });
  return loops;
}

template <std::size_t kSize>
void copy_run(Loop loop, const std::byte* source, std::byte* destination) {
  for (std::int64_t i = 0; i < loop.length; ++i) {
    std::memcpy(destination + (i * loop.destination), source + (i * loop.source), kSize);
  }
}

// A constant size turns each copy into a move or two. The sizes are those of numbers, and of points.
template <std::size_t... kSizes>
bool copy_run_of(std::int64_t size, Loop loop, const std::byte* source, std::byte* destination) {
  return ((std::cmp_equal(size, kSizes) && (copy_run<kSizes>(loop, source, destination), true)) || ...);
}

// `along` is contiguous in the source, and `across` in the destination. A tile takes whole cache lines of
// both.
template <class Word>
void copy_turned(Loop along, Loop across, const std::byte* source, std::byte* destination) {
  constexpr std::int64_t kSide = std::min<std::size_t>(64 / sizeof(Word), 32);
  constexpr std::int64_t kSize = sizeof(Word);
  for (std::int64_t i = 0; i < along.length; i += kSide) {
    for (std::int64_t j = 0; j < across.length; j += kSide) {
      const std::byte* const from = source + (i * kSize) + (j * across.source);
      std::byte* const to = destination + (j * kSize) + (i * along.destination);
      if (i + kSide > along.length || j + kSide > across.length) {
        for (std::int64_t row = 0; row < std::min(kSide, along.length - i); ++row)
          copy_run<kSize>({std::min(kSide, across.length - j), across.source, kSize}, from + (row * kSize),
                          to + (row * along.destination));
        continue;
      }
      std::array<std::array<Word, kSide>, kSide> tile;
      for (std::int64_t row = 0; row < kSide; ++row)
        std::memcpy(&tile[row], from + (row * across.source), sizeof tile[row]);
      for (std::int64_t row = 0; row < kSide; ++row) {
        std::array<Word, kSide> line;
        for (std::int64_t k = 0; k < kSide; ++k) line[k] = tile[k][row];
        std::memcpy(to + (row * along.destination), &line, sizeof line);
      }
    }
  }
}

template <class... Words>
bool copy_turned_of(std::int64_t size, Loop along, Loop across, const std::byte* source,
                    std::byte* destination) {
  if (along.source != size) std::swap(along, across);
  return along.source == size && across.destination == size && std::min(along.length, across.length) >= 8 &&
         ((size == sizeof(Words) && (copy_turned<Words>(along, across, source, destination), true)) || ...);
}

void copy_strided(std::span<const Loop> loops, std::int64_t size, const std::byte* source,
                  std::byte* destination) {
  for (; !loops.empty() && loops.back().source == size && loops.back().destination == size;
       loops = loops.first(loops.size() - 1))
    size *= loops.back().length;
  if (loops.empty()) {
    std::memcpy(destination, source, size);
    return;
  }
  const Loop loop = loops.front();
  if (loops.size() == 1 && copy_run_of<1, 2, 3, 4, 6, 8, 12, 16, 24>(size, loop, source, destination)) return;
  if (loops.size() == 2 && copy_turned_of<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(
                               size, loop, loops.back(), source, destination))
    return;
  for (std::int64_t i = 0; i < loop.length; ++i) {
    copy_strided(loops.subspan(1), size, source + (i * loop.source), destination + (i * loop.destination));
  }
}

// One gather. The innermost loops, as far as their gaps are small, form a cluster that one read fetches.
// The outer loops list the clusters, which are read in batches and then copied into place.
class Transfer {
 public:
  Transfer(Memory& memory, std::int64_t element_size, std::vector<std::byte>& scratch)
      : memory_(memory), element_size_(element_size), scratch_(scratch), span_(element_size) {}

  void run(Loops loops, Address address, std::byte* destination) {
    std::size_t outer = loops.size();
    for (; outer > 0; --outer) {
      Loop& loop = loops[outer - 1];
      const std::int64_t distance = std::abs(loop.source);
      if (distance - span_ > kMaxGap) break;
      const std::int64_t fitting = distance == 0 ? loop.length : ((kScratchBytes - span_) / distance) + 1;
      if (fitting < loop.length) {
        if (fitting > 1) return run_in_parts(std::move(loops), outer - 1, fitting, address, destination);
        break;
      }
      in_place_ = in_place_ && loop.source == span_ && loop.destination == span_;
      span_ += (loop.length - 1) * distance;
      if (loop.source < 0) below_ += (loop.length - 1) * distance;
    }
    cluster_ = std::span(loops).subspan(outer);
    visit(std::span(loops).first(outer), address, destination);
    flush();
  }

 private:
  void run_in_parts(Loops loops, std::size_t split, std::int64_t part, Address address,
                    std::byte* destination) {
    const Loop whole = loops[split];
    for (std::int64_t first = 0; first < whole.length; first += part) {
      loops[split].length = std::min(part, whole.length - first);
      Transfer(memory_, element_size_, scratch_)
          .run(loops, address + (first * whole.source), destination + (first * whole.destination));
    }
  }

  void visit(std::span<const Loop> outer, Address address, std::byte* destination) {
    if (outer.empty()) return add_cluster(address, destination);
    const Loop loop = outer.front();
    for (std::int64_t i = 0; i < loop.length; ++i) {
      visit(outer.subspan(1), address + (i * loop.source), destination + (i * loop.destination));
    }
  }

  void add_cluster(Address address, std::byte* destination) {
    if (pieces_.size() == kPiecesPerBatch ||
        (!in_place_ && (std::ssize(pieces_) + 1) * span_ > kScratchBytes)) {
      flush();
    }
    pieces_.push_back({address + -below_, {}});
    destinations_.push_back(destination);
  }

  void flush() {
    poll_cancellation();
    if (!in_place_ && scratch_.size() < pieces_.size() * span_) scratch_.resize(pieces_.size() * span_);
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      pieces_[i].destination = std::span(in_place_ ? destinations_[i] : &scratch_[i * span_], span_);
    }
    if (const auto fault = memory_.read_pieces(pieces_)) throw fault->error();
    // Clusters that go side by side are copied together, as the columns of a transposed matrix.
    Loops loops(cluster_.size() + 1);
    std::ranges::copy(cluster_, loops.begin() + 1);
    for (std::size_t i = 0, count = 0; i < pieces_.size() && !in_place_; i += count) {
      for (count = 1; i + count < pieces_.size() &&
                      destinations_[i + count] == destinations_[i + count - 1] + element_size_;)
        ++count;
      loops.front() = {static_cast<std::int64_t>(count), span_, element_size_};
      copy_strided(count == 1 ? cluster_ : loops, element_size_, &pieces_[i].destination[below_],
                   destinations_[i]);
    }
    pieces_.clear();
    destinations_.clear();
  }

  Memory& memory_;
  std::int64_t element_size_;
  std::vector<std::byte>& scratch_;

  std::span<const Loop> cluster_;
  std::int64_t span_;       // A cluster's bytes, from its lowest to its highest.
  std::int64_t below_ = 0;  // How many of them come before its first element.
  bool in_place_ = true;    // Whether they are already laid out as the destination wants them.
  std::vector<Piece> pieces_;
  std::vector<std::byte*> destinations_;
};

}  // namespace

void gather_from(const std::byte* source, const Axes& axes, std::int64_t element_size,
                 std::byte* destination) {
  Loops loops = loops_for(axes, element_size);
  std::ranges::sort(loops, std::greater{}, &Loop::destination);
  copy_strided(loops, element_size, source, destination);
}

void scatter_into(std::byte* destination, const Axes& axes, std::int64_t element_size,
                  const std::byte* source) {
  Loops loops = loops_for(axes, element_size);
  for (Loop& loop : loops) std::swap(loop.source, loop.destination);
  copy_strided(loops, element_size, source, destination);
}

Gatherer::Gatherer(const TensorView& view) : memory_(view.memory()), dtype_(&view.dtype()) {
  if (const ComputedMemory* const computed = computed_memory(view)) computer_ = computed->reader();
}

void Gatherer::gather(Address address, const Axes& axes, std::span<std::byte> destination) {
  if (destination.empty()) return;
  if (computer_) return computer_->gather(address, axes, destination);
  Transfer(*memory_, dtype_->byte_size, scratch_)
      .run(loops_for(axes, dtype_->byte_size), address, destination.data());
  if (memory_->machine().byte_order != std::endian::native) swap_byte_order(*dtype_, destination);
}

}  // namespace tensorloupe
