#pragma once

#include <deque>

#include "core/target/device/device_buffer.h"

namespace tensorloupe {

// What has been copied from devices at one stop. The oldest copies go once there are too many.
class KeptCopies {
 public:
  static constexpr std::int64_t kMostBytes = std::int64_t{256} << 20;

  // Forgets everything, unless the program is where it was.
  void enter(std::uint64_t run_id, std::uint64_t move_count);

  // The bytes from `address` on, as far as one copy has them. They last until the next `add`.
  std::span<const std::byte> find(Address owner, Address address) const;

  // Reads the copy of `source` from `place`.
  void add(Address owner, Range source, Memory& memory, Address place);

  // The allocations that a runtime has told of.
  struct Allocation {
    const DeviceRuntime* runtime;
    std::shared_ptr<DeviceBuffer> buffer;
  };
  std::vector<Allocation> allocations;

 private:
  using Key = std::pair<Address, Address>;
  struct Copy {
    std::unique_ptr<std::byte[]> bytes;
    std::int64_t size;
  };
  void erase(const Key& key);

  std::pair<std::uint64_t, std::uint64_t> stop_;
  std::map<Key, Copy> copies_;  // None lies within another.
  std::deque<Key> order_;
  std::int64_t size_ = 0;
};

}  // namespace tensorloupe
