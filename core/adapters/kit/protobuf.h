#pragma once

#include "core/adapters/kit/checked_tensor.h"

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

// The first `count` entries of a .proto file's reflection table, or fewer; none if the program has no such
// symbol. `file` is spelled as in the symbol. Before each message's offsets are some words that vary by
// release.
Shape offset_table(const Scope& scope, std::string_view file, std::int64_t count);

// The table from the first place where `count` entries are offsets and pass `fits`. Empty if there is none.
using Offsets = std::span<const std::int64_t>;
Offsets find_offsets(Offsets table, std::size_t count, const std::function<bool(Offsets)>& fits);

// Of an ArenaStringPtr.
Range bytes_of(const Value& field);

}  // namespace tensorloupe::protobuf
