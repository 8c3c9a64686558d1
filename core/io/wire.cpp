#include "core/io/wire.h"

#include <fmt/core.h>

#include "core/tensor/strings.h"

namespace tensorloupe::wire {
namespace {

std::uint64_t read_varint(Cursor& cursor) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::uint64_t byte = cursor.byte();
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  throw damaged("a number in it does not end");
}

std::int64_t read_number(Cursor& cursor, Type type) {
  if (type == Type::Varint) return static_cast<std::int64_t>(read_varint(cursor));
  if (type == Type::Fixed32 || type == Type::Fixed64)
    return cursor.signed_word(type == Type::Fixed32 ? 4 : 8);
  throw damaged("it is no protobuf message");
}

Error misplaced(const Field& field) {
  return damaged(fmt::format("its field {} is not that of a TensorProto", field.number));
}

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

// For a sized field, `value` is its size.
std::string start_of_field(std::uint64_t number, Type type, std::uint64_t value) {
  return varint(number << 3 | static_cast<std::uint64_t>(type)) + varint(value);
}

}  // namespace

std::string number_field(std::uint64_t number, std::int64_t value) {
  return start_of_field(number, Type::Varint, value);
}

std::string sized_field(std::uint64_t number, const std::string& payload) {
  return start_of_field(number, Type::Sized, payload.size()) + payload;
}

void each_field(const Bytes& message, Job& job, const std::function<void(const Field&)>& visit) {
  for (Cursor cursor(message, job); !cursor.is_at_end();) {
    const std::uint64_t tag = read_varint(cursor);
    if (tag >> 3 == 0) throw damaged("it is no protobuf message");
    const auto type = static_cast<Type>(tag & 7);
    const std::int64_t value = read_number(cursor, type == Type::Sized ? Type::Varint : type);
    visit({tag >> 3, type, value, cursor.take(type == Type::Sized ? value : 0)});
  }
}

std::optional<Field> find(const Bytes& message, std::uint64_t number, Type type, Job& job) {
  std::optional<Field> found;
  each_field(message, job, [&](const Field& field) {
    if (field.number != number) return;
    if (field.type != type) throw misplaced(field);
    found = field;
  });
  return found;
}

void each_number(const Bytes& message, std::uint64_t number, Type type, Job& job,
                 const std::function<void(std::int64_t)>& visit) {
  each_field(message, job, [&](const Field& field) {
    if (field.number != number) return;
    if (field.type == type) return visit(field.value);
    if (field.type != Type::Sized) throw misplaced(field);
    for (Cursor cursor(field.payload, job); !cursor.is_at_end();) visit(read_number(cursor, type));
  });
}

Bytes numbers(const Bytes& message, std::uint64_t number, Type type, std::int64_t size, Job& job) {
  TemporaryFile spool;
  each_number(message, number, type, job, [&](std::int64_t value) { spool.write_word(value, size); });
  return std::move(spool).finish();
}

TensorView strings(const Bytes& message, std::uint64_t number, const Shape& shape, bool is_padded, Job& job) {
  std::vector<Range> ranges;
  each_field(message, job, [&](const Field& field) {
    if (field.number != number) return;
    if (field.type != Type::Sized) throw misplaced(field);
    ranges.push_back(field.payload.range());
    at_most(kMaxListedStrings, ranges.size(), "strings");
  });
  const std::int64_t count = std::ssize(ranges);
  TensorView view = string_view_of(message.memory(), shape, [ranges = std::move(ranges)](std::size_t index) {
    return ranges.empty() ? Range{} : ranges[std::min(index, ranges.size() - 1)];
  });
  if (!is_padded && count != view.element_count())
    throw damaged(fmt::format("it has {} strings for the shape {}", count, list_text(shape)));
  return view;
}

void write_message(const std::string& head, std::uint64_t number, ByteStream elements, Sink& sink) {
  const std::string start = head + start_of_field(number, Type::Sized, elements.size());
  if (elements.size() > INT32_MAX - std::ssize(start)) {
    throw Error(ErrorKind::Limit, "a protobuf message cannot reach 2 GiB",
                "slice the tensor, or save it as .npy or .safetensors");
  }
  sink.write(start);
  write_all(std::move(elements), sink);
}

}  // namespace tensorloupe::wire
