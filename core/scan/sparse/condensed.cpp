#include "core/scan/sparse/condensed.h"

#include <algorithm>
#include <cstring>

#include "core/base/cancellation.h"

namespace tensorloupe {
namespace {

// Finds where an element of the memory is in a view of it.
class Inverse {
 public:
  // Absent unless each of the view's axes steps over all that its faster ones cover.
  static std::optional<Inverse> of(const TensorView& view, std::int64_t element_size) {
    Inverse inverse;
    const auto lowest = static_cast<std::int64_t>(view.extent().begin.value - DecodedMemory::kStart.value);
    const Axes packed = packed_axes(view.shape(), 1, Order::C);
    for (std::size_t i = 0; i < packed.size(); ++i) {
      const auto [length, stride] = view.axes()[i];
      if (length > 1 && stride % element_size != 0) return std::nullopt;
      if (length > 1)
        inverse.steps_.push_back(
            {std::abs(stride) / element_size, length, packed[i].byte_stride, stride < 0});
    }
    std::ranges::sort(inverse.steps_, {}, &Step::stride);
    for (const Step& step : inverse.steps_) {
      if (step.stride < inverse.span) return std::nullopt;
      inverse.span += (step.length - 1) * step.stride;
    }
    std::ranges::reverse(inverse.steps_);
    inverse.first = lowest / element_size;
    return lowest % element_size == 0 ? std::optional(inverse) : std::nullopt;
  }

  std::optional<std::int64_t> index_of(std::int64_t element) const {
    std::int64_t rest = element - first;
    std::int64_t index = 0;
    for (const Step& step : steps_) {
      const std::int64_t at = rest / step.stride;
      if (at >= step.length) return std::nullopt;
      index += (step.is_reversed ? step.length - 1 - at : at) * step.index_stride;
      rest -= at * step.stride;
    }
    return rest == 0 ? std::optional(index) : std::nullopt;
  }

  // The elements of the memory among which the view's are.
  std::int64_t first = 0;
  std::int64_t span = 1;

 private:
  struct Step {
    std::int64_t stride;
    std::int64_t length;
    std::int64_t index_stride;
    bool is_reversed;
  };
  std::vector<Step> steps_;
};

// With the first `more` numbers below `end` that `stored` lacks. Its own count from `first`.
std::vector<std::int64_t> with_first_gaps(std::span<const std::int64_t> stored, std::int64_t first,
                                          std::int64_t end, std::int64_t more) {
  std::vector<std::int64_t> indices;
  std::int64_t next = 0;
  const auto fill_up_to = [&](std::int64_t limit) {
    for (; more > 0 && next < limit; --more) indices.push_back(next++);
  };
  for (const std::int64_t index : stored) {
    fill_up_to(index - first);
    next = indices.emplace_back(index - first) + 1;
  }
  fill_up_to(end);
  return indices;
}

}  // namespace

TensorView zero_of(const Dtype& dtype) {
  return view_of_bytes(std::vector<std::byte>(dtype.byte_size), dtype);
}

std::optional<StoredElements> StoredElements::of(const TensorView& view) {
  const SparseMemory* const memory = sparse_memory(view);
  const std::int64_t size = view.dtype().byte_size;
  const std::array<std::byte, 16> zero{};
  if (memory == nullptr || view.element_count() == 0 || size > memory->element_size() ||
      to_double(view.dtype().decode(zero.data())) != 0)
    return std::nullopt;
  const std::optional<Inverse> inverse = Inverse::of(view, memory->element_size());
  if (!inverse) return std::nullopt;
  const auto& [indices, values] = memory->entries();
  const auto begin = std::ranges::lower_bound(indices, inverse->first);
  const auto end = std::ranges::lower_bound(indices, inverse->first + inverse->span);
  if (view.element_count() <= end - begin) return std::nullopt;

  std::vector<std::pair<std::int64_t, std::int64_t>> places;
  for (auto at = begin; at != end; ++at) {
    if ((at - begin) % 4096 == 0) poll_cancellation();
    if (const std::optional<std::int64_t> index = inverse->index_of(*at))
      places.emplace_back(*index, at - indices.begin());
  }
  if (!std::ranges::is_sorted(places)) std::ranges::sort(places);
  StoredElements stored(view.dtype(), view.element_count());
  for (const auto& [index, source] : places) {
    const std::byte* const value = &values[source * memory->element_size()];
    stored.entries_.indices.push_back(index);
    stored.entries_.values.insert(stored.entries_.values.end(), value, value + size);
  }
  return stored;
}

Condensed StoredElements::at(std::vector<std::int64_t> indices, std::int64_t first,
                             std::int64_t count) const {
  const std::int64_t size = dtype_->byte_size;
  std::vector<std::byte> bytes(indices.size() * size);
  auto stored = std::ranges::lower_bound(entries_.indices, first);
  for (std::size_t i = 0; i < indices.size() && stored != entries_.indices.end(); ++i) {
    if (*stored != first + indices[i]) continue;
    std::memcpy(&bytes[i * size], &entries_.values[(stored++ - entries_.indices.begin()) * size], size);
  }
  const std::int64_t others = count - std::ssize(indices);
  return {view_of_bytes(std::move(bytes), *dtype_), std::move(indices), others};
}

Condensed StoredElements::condensed(std::int64_t zeros, std::int64_t first, std::int64_t count) const {
  const std::span<const std::int64_t> own(std::ranges::lower_bound(entries_.indices, first),
                                          std::ranges::lower_bound(entries_.indices, first + count));
  return at(with_first_gaps(own, first, count, zeros), first, count);
}

std::optional<std::pair<Condensed, Condensed>> StoredElements::of_both(const TensorView& left,
                                                                       const TensorView& right) {
  const std::optional<StoredElements> ours = sparse_memory(right) != nullptr ? of(left) : std::nullopt;
  const std::optional<StoredElements> theirs = ours ? of(right) : std::nullopt;
  if (!ours || !theirs) return std::nullopt;
  std::vector<std::int64_t> either;
  std::ranges::set_union(ours->entries_.indices, theirs->entries_.indices, std::back_inserter(either));
  either = with_first_gaps(either, 0, ours->count_, 1);
  return std::pair(ours->at(either, 0, ours->count_), theirs->at(either, 0, ours->count_));
}

}  // namespace tensorloupe
