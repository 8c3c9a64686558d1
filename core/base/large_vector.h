#pragma once

#include <cstddef>
#include <vector>

namespace tensorloupe {

// Asks for huge pages, where the system has them. Filling small ones takes longer than most work on them.
void advise_huge_pages(void* start, std::size_t size);

// An empty vector with that much room, and one of that many zeros.
template <class T>
std::vector<T> with_room(std::size_t count) {
  std::vector<T> items;
  items.reserve(count);
  advise_huge_pages(items.data(), count * sizeof(T));
  return items;
}

template <class T>
std::vector<T> large_vector(std::size_t count) {
  std::vector<T> items = with_room<T>(count);
  items.resize(count);
  return items;
}

}  // namespace tensorloupe
