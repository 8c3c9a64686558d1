#pragma once

#include "core/dtype/codes.h"

namespace tensorloupe::tensorflow {

// A value of tensorflow::DataType. A quantized type is the integer that holds it, and a 4-bit one has a byte.
struct DataType {
  std::int64_t code = 0;
  const Dtype* dtype = nullptr;  // Null if it is not known.
  std::string_view list;         // The field of a TensorProto that holds its values.
  std::int64_t item_size = 0;    // In that list.
  Error unknown;
};

// Throws for the types whose elements are objects.
DataType data_type(std::int64_t code);
DataType data_type(const Dtype& dtype);

}  // namespace tensorloupe::tensorflow
