// Blocks that are freed, and shapes that are too long for theirs.
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "oracle.h"

// NOLINTBEGIN(*-no-malloc, *-owning-memory, clang-analyzer-*): misuse is the subject.
float* filled(std::size_t count) {
  auto* const values = static_cast<float*>(std::malloc(count * sizeof(float)));
  for (std::size_t i = 0; i < count; ++i) values[i] = sample(static_cast<long>(i));
  return values;
}

int main() {
  float* const neighbour = filled(1 << 20);
  float* const mapped = filled(1 << 20);
  float* const small = filled(6);
  float* const second = filled(6);
  float* const medium = filled(1000);
  float* const live = filled(10);
  const std::vector<std::int64_t> like_headers(4096, 33);
  auto* const destroyed = new std::vector<_Float16>(2000, 1);
  float* const guard = filled(5000);
  float* const last = filled(9000);
  destroyed->~vector();
  for (float* const block : {small, second, medium, last}) std::free(block);
  stop_here("main");
  keep(neighbour, mapped, small, second, medium, live, like_headers, destroyed, guard, last);
}
// NOLINTEND(*-no-malloc, *-owning-memory, clang-analyzer-*)
