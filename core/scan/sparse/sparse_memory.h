#pragma once

#include <atomic>
#include <cstring>
#include <functional>
#include <mutex>

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// A sparse tensor's stored elements, by their index in C order. Each index is there once.
struct SparseEntries {
  std::vector<std::int64_t> indices;
  std::vector<std::byte> values;
};

// A call would cost more than the copy, so the usual size has none.
inline void copy_entry(const std::byte* value, std::int64_t size, std::byte* place) {
  size == 8 ? std::memcpy(place, value, 8) : std::memcpy(place, value, size);
}

// Puts entries into the order of their indices, and returns where each has been; or nothing, if they were in
// it.
std::vector<std::int64_t> sort_entries(SparseEntries& entries, std::int64_t element_size);

// Presents a sparse tensor as a dense one in C order. The first read fetches and checks all the entries, and
// throws if one is broken.
class SparseMemory final : public DecodedMemory {
 public:
  // `parts` are the views of its indices and its values, which `load` gets opened.
  using Parts = std::vector<TensorView>;
  using Loader = std::function<SparseEntries(const Parts&)>;
  SparseMemory(std::int64_t element_size, Parts parts, Loader load);

  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override;
  bool concurrent() const override;

  const SparseEntries& entries() const;
  std::int64_t element_size() const { return element_size_; }
  bool is_loaded() const { return is_loaded_; }

  // Of the parts.
  std::int64_t stored_bytes() const;

 private:
  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override;

  std::int64_t element_size_;
  Parts parts_;
  Loader load_;
  bool is_open_ = false;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_loaded_ = false;
  mutable SparseEntries entries_;
};

// Null unless the view's elements are those of such a memory.
const SparseMemory* sparse_memory(const TensorView& view);

}  // namespace tensorloupe
