#include "core/agent/saved_inputs.h"

#include <sys/mman.h>

#include "core/agent/code_block.h"

namespace tensorloupe::agent {

class SavedInputs::Copies final : public Memory {
 public:
  explicit Copies(const SavedInputs* saved) : Memory({}), saved_(saved) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    for (std::size_t i = 0; saved_ != nullptr && i < saved_->count_; ++i) {
      const auto& [range, offset] = saved_->entries_[i];
      if (!range.contains({address, std::ssize(destination)})) continue;
      std::memcpy(destination.data(), saved_->bytes_ + offset + (address.value - range.begin.value),
                  destination.size());
      return std::nullopt;
    }
    return Fault{address};
  }

 private:
  const SavedInputs* saved_;
};

std::shared_ptr<Memory> SavedInputs::memory_of(const SavedInputs* saved) {
  return std::make_shared<Copies>(saved);
}

SavedInputs* SavedInputs::take(std::int64_t capacity) {
  static std::array<SavedInputs, 16> all;
  for (SavedInputs& one : all) {
    if (one.is_taken_.load(std::memory_order_relaxed) ||
        one.is_taken_.exchange(true, std::memory_order_acquire))
      continue;
    if (one.bytes_ == nullptr) {
      void* const start =
          mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      if (start == MAP_FAILED) return nullptr;
      one.bytes_ = static_cast<std::byte*>(start);
      one.capacity_ = capacity;
    }
    one.clear();
    return &one;
  }
  return nullptr;
}

// A few elements that lie far apart are not worth all that is between them.
void SavedInputs::add(const LiveTensor& input, const Team* team) {
  constexpr std::int64_t kSmall = 64 << 10;
  constexpr std::int64_t kLine = 64;
  const std::int64_t extent = input.extent();
  if (extent > capacity_ - used_ || extent > kSmall + (4 * input.byte_count()) || count_ == entries_.size())
    return;
  const auto copy = [&](std::size_t offset, std::size_t size) {
    std::memcpy(bytes_ + used_ + offset, pointer_to({input.data + offset}), size);
  };
  team == nullptr || std::cmp_less(extent, kLeastSharedBytes) ? copy(0, extent) : team->share(extent, copy);
  entries_[count_++] = {{{input.data}, extent}, used_};
  used_ += (extent + kLine - 1) / kLine * kLine;
}

}  // namespace tensorloupe::agent
