#pragma once

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// `count` items of `item_size` bytes from `first` on. An item that is wider than its element is an integer,
// whose low bytes are the element.
struct ItemList {
  Address first;
  std::int64_t count = 0;
  std::int64_t item_size = 0;
};

// The tensor that the list fills in C order. A short list repeats its last item, and an empty one means
// zeros.
TensorView padded_view(const std::shared_ptr<Memory>& memory, ItemList list, const Dtype& dtype,
                       const Shape& shape);

}  // namespace tensorloupe
