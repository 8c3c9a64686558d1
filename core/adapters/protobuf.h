#pragma once

#include "core/adapters/answers.h"

// The fields of a generated protobuf message. Where the debug info describes one, its members tell which
// release's layout it has. Elsewhere that is the one layout under which the field is valid.
namespace tensorloupe::protobuf {

struct Items {
  Address first;
  std::int64_t count = 0;
};

// Of a RepeatedField in the message at `message`.
Items repeated_numbers(const Value& field, std::int64_t item_size, Address message);

// Of a RepeatedPtrField: the pointers to its items.
Items repeated_pointers(const Value& field);

// Of an ArenaStringPtr.
Range bytes_of(const Value& field);

}  // namespace tensorloupe::protobuf
