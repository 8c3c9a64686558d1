#pragma once

#include "core/compute/lanes.h"
#include "core/compute/operations.h"

// What the reductions of dense and of sparse tensors share.
namespace tensorloupe::compute {

inline bool picks_one(Reduction operation) {
  return operation == Reduction::Min || operation == Reduction::Max || operation == Reduction::Argmax;
}

// Writes the results for lines of that length. For a norm, the sums are of squares.
template <class T>
void store_sums(Reduction operation, std::span<T> sums, std::int64_t length, const Dtype& dtype,
                std::byte* elements) {
  if constexpr (std::is_same_v<T, Int128>) {
    for (std::size_t i = 0; i < sums.size() && operation == Reduction::Mean; ++i)
      reinterpret_cast<double*>(elements)[i] = static_cast<double>(Wide(sums[i]) / length);
    if (operation == Reduction::Mean) return;
  } else {
    for (T& sum : sums) {
      if (operation == Reduction::Mean) sum /= static_cast<double>(length);
      if (operation == Reduction::Norm) sum = std::sqrt(std::real(sum));
    }
  }
  store<T>(sums, dtype, elements);
}

}  // namespace tensorloupe::compute
