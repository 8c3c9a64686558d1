// A line without entries reduces to 0, so the result is sparse too.
#include <numeric>

#include "core/compute/reductions.h"
#include "core/compute/sparse_results.h"
#include "core/scan/sparse/condensed.h"

namespace tensorloupe::compute {
namespace {

// The offset of the element that a line's min, max or argmax picks, and its value. `places` are those of
// `values`.
template <class T>
std::pair<std::int64_t, T> picked_in(std::span<const std::int64_t> places, const T* values,
                                     std::int64_t start, std::int64_t length, bool is_min) {
  std::pair<std::int64_t, T> best{places[0] - start, values[0]};
  const auto offer = [&](std::int64_t offset, T value) {
    const bool beats = is_min ? value < best.second : value > best.second;
    if (!has_nan(best.second) && (beats || has_nan(value) || (value == best.second && offset < best.first)))
      best = {offset, value};
  };
  std::int64_t gap = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    offer(places[i] - start, values[i]);
    if (places[i] - start == gap) ++gap;
  }
  if (gap < length) offer(gap, T{});
  return best;
}

template <class T>
SparseEntries picked_entries(Reduction operation, const TensorView& view, const Dtype& dtype) {
  const std::int64_t length = view.axes().back().length;
  const StoredElements stored = StoredElements::of_suited(view);
  const std::span<const std::int64_t> indices = stored.entries().indices;
  const std::vector<T> values = all_in_lane<T>(stored.values());
  Shape lines;
  std::vector<Int128> offsets;
  std::vector<T> bests;
  for (std::size_t first = 0, end = 0; first < indices.size(); first = end) {
    if (lines.size() % 4096 == 0) poll_cancellation();
    const std::int64_t line = indices[first] / length;
    while (end < indices.size() && indices[end] < (line + 1) * length) ++end;
    const auto [offset, value] = picked_in(indices.subspan(first, end - first), &values[first], line * length,
                                           length, operation == Reduction::Min);
    lines.push_back(line);
    operation == Reduction::Argmax ? offsets.push_back(offset) : bests.push_back(value);
  }
  return {std::move(lines),
          operation == Reduction::Argmax ? stored_as(offsets, dtype) : stored_as(bests, dtype)};
}

// Unless most lines are empty, each has a sum, and the entries may come in any order.
template <class T>
SparseEntries summed_entries(Reduction operation, const TensorView& view, const Dtype& dtype) {
  const std::int64_t length = view.axes().back().length;
  const std::int64_t line_count = view.element_count() / length;
  const bool has_all = line_count <= 2 * std::ssize(sparse_memory(view)->entries().indices);
  const StoredElements stored = StoredElements::of_suited(view, !has_all);
  const std::span<const std::int64_t> indices = stored.entries().indices;
  Shape lines = large_vector<std::int64_t>(has_all ? line_count : 0);
  std::iota(lines.begin(), lines.end(), 0);
  std::vector<T> sums = large_vector<T>(lines.size());
  std::vector<T> scratch;
  each_chunk_of(stored.values(), [&](auto chunk, std::int64_t entry) {
    for (T value : as_lane(chunk, scratch)) {
      if constexpr (!std::is_same_v<T, Int128>)
        value = operation == Reduction::Norm ? std::norm(value) : value;
      const std::int64_t line = indices[entry++] / length;
      if (!has_all && (lines.empty() || lines.back() != line)) {
        lines.push_back(line);
        sums.emplace_back();
      }
      (has_all ? sums[line] : sums.back()) += value;
    }
  });
  auto bytes = large_vector<std::byte>(sums.size() * dtype.byte_size);
  store_sums<T>(operation, sums, length, dtype, bytes.data());
  return {std::move(lines), std::move(bytes)};
}

}  // namespace

std::optional<TensorView> sparse_reduction(Reduction operation, const TensorView& view, const Dtype& dtype,
                                           Lane lane) {
  if (!is_large_and_sparse(view)) return std::nullopt;
  const auto load = [=, &dtype](const SparseMemory::Parts& opened) {
    return in_lane(lane, [&]<class T>(T) {
      if constexpr (!std::is_same_v<T, Complex>) {
        if (picks_one(operation)) return picked_entries<T>(operation, opened.front(), dtype);
      }
      return summed_entries<T>(operation, opened.front(), dtype);
    });
  };
  Shape shape = view.shape();
  shape.pop_back();
  return decoded_view(std::make_shared<SparseMemory>(dtype.byte_size, Inputs{view}, load), dtype, shape);
}

}  // namespace tensorloupe::compute
