// A line without entries reduces to 0, so the result is sparse too.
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
SparseEntries reduced_entries(Reduction operation, const TensorView& view, const Dtype& dtype) {
  const std::int64_t length = view.axes().back().length;
  const StoredElements stored = StoredElements::of_suited(view);
  const std::span<const std::int64_t> indices = stored.entries().indices;
  const std::vector<T> values = all_in_lane<T>(stored.values());
  SparseEntries result;
  const auto add = [&]<class Value>(Value value) {
    result.values.resize(result.values.size() + dtype.byte_size);
    store<Value>({&value, 1}, dtype, &result.values[result.values.size() - dtype.byte_size]);
  };
  for (std::size_t first = 0, end = 0; first < indices.size(); first = end) {
    if (result.indices.size() % 4096 == 0) poll_cancellation();
    const std::int64_t start = result.indices.emplace_back(indices[first] / length) * length;
    T sum{};
    for (; end < indices.size() && indices[end] < start + length; ++end) {
      if constexpr (std::is_same_v<T, Int128>) {
        sum += values[end];
      } else {
        sum += operation == Reduction::Norm ? std::norm(values[end]) : values[end];
      }
    }
    if (operation == Reduction::Sum) {
      add(sum);
    } else if (operation == Reduction::Mean || operation == Reduction::Norm) {
      if constexpr (std::is_same_v<T, Int128>) {
        add(static_cast<double>(Wide(sum) / length));
      } else {
        add(operation == Reduction::Mean ? sum / static_cast<double>(length) : std::sqrt(std::real(sum)));
      }
    } else if constexpr (!std::is_same_v<T, Complex>) {
      const auto [offset, value] = picked_in(indices.subspan(first, end - first), &values[first], start,
                                             length, operation == Reduction::Min);
      operation == Reduction::Argmax ? add(Int128{offset}) : add(value);
    }
  }
  return result;
}

}  // namespace

std::optional<TensorView> sparse_reduction(Reduction operation, const TensorView& view, const Dtype& dtype,
                                           Lane lane) {
  if (!is_large_and_sparse(view)) return std::nullopt;
  const auto load = [=, &dtype](const SparseMemory::Parts& opened) {
    return in_lane(lane, [&]<class T>(T) { return reduced_entries<T>(operation, opened.front(), dtype); });
  };
  Shape shape = view.shape();
  shape.pop_back();
  return decoded_view(std::make_shared<SparseMemory>(dtype.byte_size, Inputs{view}, load), dtype, shape);
}

}  // namespace tensorloupe::compute
