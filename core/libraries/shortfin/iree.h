#pragma once

#include "core/adapters/kit/checked_tensor.h"

namespace tensorloupe::iree {

// The dense tensor of `element_type`, an iree_hal_element_type_t, in an iree_hal_buffer_t.
// `device` is the one that `object` was made for: the bytes of a GPU's array may well be on the host.
// Where it is empty, a tensor that can be read is on the "cpu".
Reading read_buffer(const Value& object, const Value& buffer, std::int64_t element_type, const Shape& shape,
                    const std::string& device);

// The whole buffer, as bytes.
Reading read_bytes(const Value& object, const Value& buffer, const std::string& device);

}  // namespace tensorloupe::iree
