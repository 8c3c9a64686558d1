#include "core/scan/sparse/condensed.h"

#include <algorithm>

#include "core/base/cancellation.h"
#include "core/base/large_vector.h"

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
      const std::int64_t at = step.stride == 1 ? rest : rest / step.stride;
      if (at >= step.length) return std::nullopt;
      index += (step.is_reversed ? step.length - 1 - at : at) * step.index_stride;
      rest -= at * step.stride;
    }
    return rest == 0 ? std::optional(index) : std::nullopt;
  }

  std::span<const std::int64_t> candidates_in(const std::vector<std::int64_t>& indices) const {
    return {std::ranges::lower_bound(indices, first), std::ranges::lower_bound(indices, first + span)};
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

class ValuesMemory final : public DecodedMemory {
 public:
  explicit ValuesMemory(std::shared_ptr<const SparseEntries> entries)
      : DecodedMemory(Machine{}, Encoding::Computed), entries_(std::move(entries)) {}
  bool concurrent() const override { return true; }

 private:
  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    std::copy_n(entries_->values.begin() + offset, destination.size(), destination.begin());
    return std::nullopt;
  }

  std::shared_ptr<const SparseEntries> entries_;
};

// With the first `more` numbers below `end` that `stored` lacks. Its own count from `first`.
std::vector<std::int64_t> with_first_gaps(std::span<const std::int64_t> stored, std::int64_t first,
                                          std::int64_t end, std::int64_t more) {
  std::vector<std::int64_t> indices;
  indices.reserve(stored.size() + std::min(more, end));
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

bool StoredElements::suits(const TensorView& view) {
  const SparseMemory* const memory = sparse_memory(view);
  const std::array<std::byte, 16> zero{};
  return memory != nullptr && view.element_count() != 0 && view.dtype().byte_size <= memory->element_size() &&
         to_double(view.dtype().decode(zero.data())) == 0 && Inverse::of(view, memory->element_size());
}

std::optional<StoredElements> StoredElements::of(const TensorView& view) {
  if (!suits(view)) return std::nullopt;
  const SparseMemory& memory = *sparse_memory(view);
  const Inverse inverse = Inverse::of(view, memory.element_size()).value_or(Inverse());
  if (view.element_count() <= std::ssize(inverse.candidates_in(memory.entries().indices)))
    return std::nullopt;
  return of_suited(view);
}

StoredElements StoredElements::of_suited(const TensorView& view, bool sorts) {
  const SparseMemory& memory = *sparse_memory(view);
  const std::int64_t size = view.dtype().byte_size;
  const Inverse inverse = Inverse::of(view, memory.element_size()).value_or(Inverse());
  const SparseEntries& all = memory.entries();
  const std::span<const std::int64_t> candidates = inverse.candidates_in(all.indices);
  StoredElements stored(view.dtype(), view.element_count());
  if (inverse.first == 0 && candidates.size() == all.indices.size() && size == memory.element_size() &&
      view.is_contiguous(Order::C)) {
    stored.entries_ = {view.memory(), &all};
    return stored;
  }
  SparseEntries own{with_room<std::int64_t>(candidates.size()),
                    large_vector<std::byte>(candidates.size() * size)};
  for (const std::int64_t& candidate : candidates) {
    const std::int64_t source = &candidate - all.indices.data();
    if (source % 4096 == 0) poll_cancellation();
    const std::optional<std::int64_t> index = inverse.index_of(candidate);
    if (!index) continue;
    copy_entry(&all.values[source * memory.element_size()], size, &own.values[own.indices.size() * size]);
    own.indices.push_back(*index);
  }
  own.values.resize(own.indices.size() * size);
  if (sorts) sort_entries(own, size);
  stored.entries_ = std::make_shared<const SparseEntries>(std::move(own));
  return stored;
}

TensorView StoredElements::values() const {
  return decoded_view(std::make_shared<ValuesMemory>(entries_), *dtype_, {std::ssize(entries_->indices)});
}

Condensed StoredElements::at(std::vector<std::int64_t> indices, std::int64_t first,
                             std::int64_t count) const {
  const std::int64_t size = dtype_->byte_size;
  auto bytes = large_vector<std::byte>(indices.size() * size);
  auto stored = std::ranges::lower_bound(entries_->indices, first);
  for (std::size_t i = 0; i < indices.size() && stored != entries_->indices.end(); ++i) {
    if (*stored != first + indices[i]) continue;
    copy_entry(&entries_->values[(stored++ - entries_->indices.begin()) * size], size, &bytes[i * size]);
  }
  const std::int64_t others = count - std::ssize(indices);
  return {view_of_bytes(std::move(bytes), *dtype_), std::move(indices), others};
}

Condensed StoredElements::condensed(std::int64_t zeros, std::int64_t first, std::int64_t count) const {
  const std::span<const std::int64_t> own(std::ranges::lower_bound(entries_->indices, first),
                                          std::ranges::lower_bound(entries_->indices, first + count));
  return at(with_first_gaps(own, first, count, zeros), first, count);
}

std::optional<std::pair<Condensed, Condensed>> StoredElements::of_both(const TensorView& left,
                                                                       const TensorView& right) {
  const std::optional<StoredElements> ours = sparse_memory(right) != nullptr ? of(left) : std::nullopt;
  const std::optional<StoredElements> theirs = ours ? of(right) : std::nullopt;
  if (!ours || !theirs) return std::nullopt;
  std::vector<std::int64_t> either;
  std::ranges::set_union(ours->entries_->indices, theirs->entries_->indices, std::back_inserter(either));
  either = with_first_gaps(either, 0, ours->count_, 1);
  return std::pair(ours->at(either, 0, ours->count_), theirs->at(either, 0, ours->count_));
}

}  // namespace tensorloupe
