#pragma once

#include "core/base/large_vector.h"
#include "core/compute/lanes.h"
#include "core/compute/operations.h"

// Operations on large sparse tensors, at the cost of what those store. Each is absent for other inputs.
namespace tensorloupe::compute {

// The result of an elementwise operation as a sparse tensor, which costs only what its inputs store. Absent
// unless they are large sparse tensors or constants, and the operation makes +0 of their zeros.
using ElementwiseOperation = std::function<TensorView(Inputs)>;
std::optional<TensorView> sparse_result(const Inputs& inputs, const ElementwiseOperation& operation);

// Along the last axis.
std::optional<TensorView> sparse_reduction(Reduction operation, const TensorView& view, const Dtype& dtype,
                                           Lane lane);

// Of two matrices. As in a dense product, a NaN or an infinity times a zero that is not stored is a NaN.
std::optional<TensorView> sparse_product(const TensorView& left, const TensorView& right, const Dtype& dtype,
                                         Lane lane);

// What those share.

bool is_large_and_sparse(const TensorView& view);

// All the elements of an opened view, in C order.
template <class T>
std::vector<T> all_in_lane(const TensorView& view) {
  auto all = with_room<T>(view.element_count());
  std::vector<T> scratch;
  each_chunk_of(view, [&](auto chunk, std::int64_t) {
    const std::span<const T> values = as_lane(chunk, scratch);
    all.insert(all.end(), values.begin(), values.end());
  });
  return all;
}

template <class T>
std::vector<std::byte> stored_as(const std::vector<T>& values, const Dtype& dtype) {
  auto bytes = large_vector<std::byte>(values.size() * dtype.byte_size);
  store<T>(values, dtype, bytes.data());
  return bytes;
}

}  // namespace tensorloupe::compute
