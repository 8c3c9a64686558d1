#include <algorithm>
#include <bit>
#include <mutex>

#include "core/base/copy_all.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {

// The copy keeps the view's order of axes, so that it is fetched in long runs.
std::vector<std::byte> bytes_in_c_order(const TensorView& view, Job& job) {
  std::vector<std::byte> bytes;
  job.each_block(view, Walk::in_c_order(view), [&](std::span<const std::byte> elements, BlockReader&) {
    bytes.insert(bytes.end(), elements.begin(), elements.end());
    return true;
  });
  return bytes;
}

TensorView local_copy(const TensorView& view, Job& job) {
  const Walk walk = Walk::in_memory_order(view);
  const std::int64_t size = view.dtype().byte_size;
  require_affordable(view, walk.element_count());
  std::vector<std::byte> bytes(walk.element_count() * size);
  job.run(view, walk.block_count(), walk.element_count(), [&](std::int64_t number, BlockReader& reader) {
    const Block block = walk.block(number);
    copy_all(reader.read(block), bytes.begin() + (block.first_position * size));
  });
  return view_of_bytes(std::move(bytes), view.dtype(), walk.axes_when_packed(view));
}

std::int64_t bytes_of_copy(const TensorView& view) {
  const SparseMemory* const sparse = sparse_memory(view);
  return sparse != nullptr ? sparse->stored_bytes()
                           : Walk::in_memory_order(view).element_count() * view.dtype().byte_size;
}

std::optional<std::pair<double, double>> range_if_finite(const TensorView& view, Job& job) {
  const Dtype& dtype = view.dtype();
  const bool is_ordered_by_bits =
      dtype.kind == NumberKind::Real && dtype.block == nullptr &&
      (dtype.format->specials == FloatFormat::Specials::Ieee || dtype.format == &kE4M3Fn);
  if (!is_ordered_by_bits || view.element_count() == 0 || sparse_memory(view) != nullptr) return std::nullopt;
  if (const ComputedMemory* const computed = computed_memory(view)) {
    if (const auto range = computed->finite_range(view, job)) return range;
  }
  const auto value_of = [&](std::uint64_t bits) {
    return dtype.format == &kFloat64 ? std::bit_cast<double>(bits) : dtype.format->value_of(bits);
  };
  const Walk walk = Walk::in_memory_order(view);
  std::pair range{HUGE_VAL, -HUGE_VAL};
  std::atomic<bool> is_finite = true;
  std::mutex mutex;
  job.run(view, walk.segment_count(), walk.element_count(), [&](std::int64_t segment, BlockReader& reader) {
    for (const std::int64_t number : walk.blocks_of(segment)) {
      if (!is_finite) return;
      const auto [low, high] = kernels::extreme_bits(dtype.byte_size, reader.read(walk.block(number)));
      const double min = value_of(low);
      const double max = value_of(high);
      if (!std::isfinite(min) || !std::isfinite(max)) is_finite = false;
      const std::scoped_lock lock(mutex);
      range = {std::min(range.first, min), std::max(range.second, max)};
    }
  });
  return is_finite ? std::optional(range) : std::nullopt;
}

namespace {

Tally tally_of_zeros(std::int64_t count, const Dtype& dtype) {
  return {.count = count,
          .zeros = count,
          .real = {count},
          .imaginary = {dtype.kind == NumberKind::Complex ? count : 0}};
}

Tally tally_of_stored(const StoredElements& stored, const TensorView& view, Job& job) {
  const std::vector<std::int64_t>& indices = stored.entries().indices;
  Tally tally = tally_of(stored.values(), job);
  tally.renumber([&](std::int64_t index) { return indices[index]; });
  Tally zeros = tally_of_zeros(view.element_count() - std::ssize(indices), view.dtype());
  const auto gap = std::ranges::partition_point(
      indices, [&](const std::int64_t& index) { return index == &index - indices.data(); });
  zeros.min = zeros.max = {view.dtype().decode(std::array<std::byte, 16>().data()), gap - indices.begin()};
  tally.merge(zeros);
  return tally;
}

}  // namespace

Tally tally_of(const Condensed& part, Job& job) {
  Tally tally = tally_of(part.values, job);
  tally.renumber([&](std::int64_t index) { return part.indices[index]; });
  tally.merge(tally_of_zeros(part.other_zeros, part.values.dtype()));
  return tally;
}

Tally tally_of(const TensorView& view, Job& job) {
  if (const auto stored = StoredElements::of(view)) return tally_of_stored(*stored, view, job);
  const Walk walk = StoredBlock::walk_of(view);
  std::vector<Tally> segments(walk.segment_count());
  // A segment starts from the best places so far, and so rarely has to search for one of its own.
  Tally leaders;
  std::mutex mutex;
  job.run(view, std::ssize(segments), walk.element_count(), [&](std::int64_t segment, BlockReader& reader) {
    std::unique_lock lock(mutex);
    Tally tally = leaders;
    lock.unlock();
    for (const std::int64_t number : walk.blocks_of(segment)) {
      const Block block = walk.block(number);
      tally.add({view, block, reader}, walk, block.first_position);
    }
    segments[segment] = tally;
    lock.lock();
    leaders.merge(tally.places());
  });

  Tally total;
  for (const Tally& segment : segments) total.merge(segment);
  total.repeat(walk.repeats());
  return total;
}

}  // namespace tensorloupe
