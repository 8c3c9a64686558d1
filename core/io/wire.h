#pragma once

#include "core/io/format.h"

// Protobuf's wire format, for reading. Its libraries want a whole message in memory, and a tensor's may be 2
// GiB.
namespace tensorloupe::wire {

enum class Type : std::uint8_t { Varint = 0, Fixed64 = 1, Sized = 2, Fixed32 = 5 };

struct Field {
  std::uint64_t number;
  Type type;
  std::int64_t value;  // Unless it is sized.
  Bytes payload;       // If it is.
};

void each_field(const Bytes& message, Job& job, const std::function<void(const Field&)>& visit);

// The last field of that number. Throws if it is of another type.
std::optional<Field> find(const Bytes& message, std::uint64_t number, Type type, Job& job);

// Visits the numbers of a repeated field, packed or not.
void each_number(const Bytes& message, std::uint64_t number, Type type, Job& job,
                 const std::function<void(std::int64_t)>& visit);

// The low `size` bytes of each of those numbers, side by side.
Bytes numbers(const Bytes& message, std::uint64_t number, Type type, std::int64_t size, Job& job);

// The strings of a repeated field, in C order. With `is_padded`, a short list repeats its last string.
TensorView strings(const Bytes& message, std::uint64_t number, const Shape& shape, bool is_padded, Job& job);

std::string number_field(std::uint64_t number, std::int64_t value);
std::string sized_field(std::uint64_t number, const std::string& payload);

// Writes `head`, and then the elements as a field.
void write_message(const std::string& head, std::uint64_t number, ByteStream elements, Sink& sink);

}  // namespace tensorloupe::wire
