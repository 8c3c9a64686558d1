#pragma once

#include <functional>

#include "core/tensor/tensor_view.h"

// Views whose values are not the program's bytes at some strides.
namespace tensorloupe {

// Turns stored elements, in the host's byte order, into as many values. `first` is the place of the first,
// counted in elements from the lowest address of the stored view. Any thread may call it.
using Transform =
    std::function<void(std::span<const std::byte> stored, std::int64_t first, std::byte* values)>;

// `stored` with each element put through `transform`. Its strides are whole elements.
TensorView transformed(const TensorView& stored, const Dtype& dtype, Encoding encoding, Transform transform);

// The tensor whose elements, in C order, are those of equally long rows that lie apart.
TensorView joined_rows(const std::shared_ptr<Memory>& memory, std::vector<Address> rows, const Dtype& dtype,
                       const Shape& shape);

}  // namespace tensorloupe
