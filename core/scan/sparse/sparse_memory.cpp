#include "core/scan/sparse/sparse_memory.h"

#include <algorithm>
#include <cstring>

#include "core/base/large_vector.h"
#include "core/base/radix_sort.h"

namespace tensorloupe {

std::vector<std::int64_t> sort_entries(SparseEntries& entries, std::int64_t element_size) {
  if (std::ranges::is_sorted(entries.indices)) return {};
  std::vector<std::int64_t> places = sort_with_places(entries.indices);
  auto values = large_vector<std::byte>(entries.values.size());
  for (std::size_t i = 0; i < places.size(); ++i)
    copy_entry(&entries.values[places[i] * element_size], element_size, &values[i * element_size]);
  entries.values = std::move(values);
  return places;
}

SparseMemory::SparseMemory(std::int64_t element_size, Parts parts, Loader load)
    : DecodedMemory(Machine{}, Encoding::Sparse),
      element_size_(element_size),
      parts_(std::move(parts)),
      load_(std::move(load)) {}

std::shared_ptr<Memory> SparseMemory::open(Range /*range*/, OpenRequest& opening) {
  if (is_open_) return shared_from_this();
  Parts parts;
  for (const TensorView& part : parts_) {
    // With an index missing, no element is known.
    OpenRequest whole{.is_on_gpu = opening.is_on_gpu};
    parts.push_back(part.opened(whole));
    if (!whole.doubt.note.empty()) opening.doubt = whole.doubt;
  }
  auto opened = std::make_shared<SparseMemory>(element_size_, std::move(parts), load_);
  opened->is_open_ = true;
  return opened;
}

bool SparseMemory::concurrent() const {
  return is_loaded_ ||
         std::ranges::all_of(parts_, [](const TensorView& part) { return part.memory()->concurrent(); });
}

std::int64_t SparseMemory::stored_bytes() const {
  std::int64_t bytes = 0;
  for (const TensorView& part : parts_) {
    const SparseMemory* const operand = sparse_memory(part);
    bytes = checked_add(bytes, operand != nullptr ? operand->stored_bytes() : part.byte_count());
  }
  return bytes;
}

const SparseEntries& SparseMemory::entries() const {
  if (is_loaded_) return entries_;
  const std::scoped_lock lock(mutex_);
  if (!is_loaded_) entries_ = load_(parts_);
  is_loaded_ = true;
  return entries_;
}

std::optional<Fault> SparseMemory::decode(std::int64_t offset, std::span<std::byte> destination) {
  const auto& [indices, values] = entries();
  std::ranges::fill(destination, std::byte{});
  const std::int64_t end = offset + std::ssize(destination);
  for (auto at = std::ranges::lower_bound(indices, offset / element_size_);
       at != indices.end() && *at * element_size_ < end; ++at) {
    const std::int64_t start = *at * element_size_;
    const std::int64_t from = std::max(start, offset);
    std::memcpy(&destination[from - offset], &values[((at - indices.begin()) * element_size_) + from - start],
                std::min(start + element_size_, end) - from);
  }
  return std::nullopt;
}

const SparseMemory* sparse_memory(const TensorView& view) {
  return dynamic_cast<const SparseMemory*>(view.memory().get());
}

}  // namespace tensorloupe
