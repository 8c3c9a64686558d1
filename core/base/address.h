#pragma once

#include <compare>
#include <cstdint>

namespace tensorloupe {

// The size of a pointer, in the layouts that we know only for 64-bit programs.
inline constexpr std::int64_t kWord = 8;

// A place in some `Memory`, which is its address space. It never converts to a host pointer.
struct Address {
  std::uint64_t value = 0;

  // Wraps around. `TensorView` rules that out for the bytes that it covers.
  Address operator+(std::int64_t bytes) const { return {value + static_cast<std::uint64_t>(bytes)}; }
  bool is_null() const { return value == 0; }
  auto operator<=>(const Address&) const = default;
};

// The bytes from `begin` up to, and without, `begin + size`.
struct Range {
  Address begin;
  std::int64_t size = 0;

  Address end() const { return begin + size; }
  bool overlaps(const Range& other) const {
    return size != 0 && other.size != 0 && begin < other.end() && other.begin < end();
  }
  bool contains(const Range& inner) const {
    return inner.size == 0 || (begin <= inner.begin && inner.end() <= end());
  }
};

}  // namespace tensorloupe
