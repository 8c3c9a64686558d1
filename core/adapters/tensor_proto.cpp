// TensorProto, read as TensorFlow's Tensor::FromProto does: from tensor_content if that is not empty, and
// else from the list for its dtype. docs/types.md lists the versions checked.
#include <fmt/core.h>

#include "core/adapters/fields.h"
#include "core/adapters/padded_list.h"
#include "core/adapters/protobuf.h"
#include "core/adapters/tensor_message.h"
#include "core/adapters/tensorflow_dtype.h"
#include "core/tensor/strings.h"

namespace tensorloupe {
namespace {

Error malformed(const std::string& what) {
  return {ErrorKind::Unsupported, "its tensor_content " + what, "check its dtype and its shape"};
}

// The content is a varint length for each string, and then all their bytes. Returns where each starts, and
// the last ends.
std::vector<Address> string_bounds(Memory& memory, Range content, std::int64_t count) {
  constexpr std::int64_t kMaxCount = 1 << 20;
  constexpr std::int64_t kLongestVarint = 5;
  if (count > kMaxCount) {
    throw Error(ErrorKind::Limit, fmt::format("its tensor_content has over {} strings", kMaxCount),
                "look at a Tensor made from it with FromProto()");
  }
  std::vector<std::byte> lengths(std::min(content.size, count * kLongestVarint));
  memory.read_exactly(content.begin, lengths);
  std::vector<Address> bounds{content.begin};
  std::int64_t used = 0;
  for (std::int64_t length = 0, shift = 0; std::ssize(bounds) <= count; ++used) {
    if (used == std::ssize(lengths) || shift == 7 * kLongestVarint)
      throw malformed("lacks a length for each string");
    const auto byte = std::to_integer<std::int64_t>(lengths[used]);
    length |= (byte & 0x7f) << shift;
    shift += 7;
    if (byte >= 0x80) continue;
    bounds.push_back(bounds.back() + length);
    length = shift = 0;
  }
  for (Address& bound : bounds) bound = bound + used;
  if (bounds.back() != content.end()) throw malformed("is not as long as its strings");
  return bounds;
}

TensorView strings_in(TensorMessage& message, Range content, const Shape& shape, std::int64_t count) {
  const Value list = message.field("string_val");
  const std::shared_ptr<Memory>& memory = list.program();
  if (content.size != 0) {
    return string_view_of(
        memory, shape, [bounds = string_bounds(*memory, content, count)](std::int64_t number) {
          return Range{bounds[number],
                       static_cast<std::int64_t>(bounds[number + 1].value - bounds[number].value)};
        });
  }
  return string_view_of(
      memory, shape, [memory, items = protobuf::repeated_pointers(list)](std::int64_t number) {
        if (items.count == 0) return Range{};
        const Address pointer =
            items.first + (std::min(number, items.count - 1) * memory->machine().pointer_size);
        return std_string_at(*memory, memory->read_pointer(pointer));
      });
}

ItemList list_in(TensorMessage& message, Address address, const tensorflow::DataType& type) {
  const Value field = message.field(type.list);
  if (type.list == "float8_val") {
    const Range bytes = protobuf::bytes_of(field);
    return {bytes.begin, bytes.size, 1};
  }
  // A complex number is two items of its list.
  const std::int64_t parts = type.dtype->kind == NumberKind::Complex ? 2 : 1;
  const protobuf::Items items = protobuf::repeated_numbers(field, type.item_size / parts, address);
  return {items.first, items.count / parts, type.item_size};
}

Tensor values_of(const Value& object, TensorMessage message, const Dtype& dtype, const Shape& shape) {
  const std::int64_t count = element_count(object, shape);
  const Range content = count == 0 ? Range{} : protobuf::bytes_of(message.field("tensor_content"));
  if (dtype.is_string()) return {strings_in(message, content, shape, count)};
  if (content.size != 0) {
    if (content.size != checked_multiply(count, dtype.byte_size))
      throw malformed(
          fmt::format("has {} bytes, where {} are needed", content.size, count * dtype.byte_size));
    return dense_tensor(object, content, dtype, shape);
  }
  const tensorflow::DataType type = tensorflow::data_type(dtype);
  if (type.dtype == nullptr)
    throw Error(ErrorKind::Usage, fmt::format("a TensorProto has no list for {}", dtype.name),
                "give another --dtype");
  return {padded_view(object.program(), list_in(message, object.address(), type), dtype, shape)};
}

Reading read_proto(const Value& object) {
  TensorMessage message(object);
  const Shape shape = message.shape();
  const tensorflow::DataType type = tensorflow::data_type(message.dtype_code());
  return typed(type.dtype, type.unknown, shape, "cpu",
               [=](const Dtype& dtype) { return values_of(object, message, dtype, shape); });
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"tensorflow::TensorProto", read_proto},
    {"tensorboard::TensorProto", read_proto},
});

}  // namespace

std::span<const Adapter> tensor_proto_adapters() { return kAdapters; }

}  // namespace tensorloupe
