// TensorProto, read as TensorFlow's Tensor::FromProto does: from tensor_content if that is not empty, and
// else from the list for its dtype. docs/types.md lists the versions checked.
#include <fmt/core.h>

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/protobuf.h"
#include "core/libraries/tensorflow/data_type.h"
#include "core/libraries/tensorflow/library.h"
#include "core/libraries/tensorflow/tensor_message.h"
#include "core/tensor/derived.h"
#include "core/tensor/strings.h"

namespace tensorloupe {
namespace {

TensorView strings_in(TensorMessage& message, Range content, const Shape& shape) {
  const Value list = message.field("string_val");
  const std::shared_ptr<Memory>& memory = list.program();
  if (content.size != 0) return strings_after_lengths(memory, content, shape);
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
  if (dtype.is_string()) return {strings_in(message, content, shape)};
  if (content.size != 0) {
    if (content.size != checked_multiply(count, dtype.byte_size))
      throw Error(ErrorKind::Unsupported,
                  fmt::format("its tensor_content has {} bytes, where {} are needed", content.size,
                              count * dtype.byte_size),
                  "check its dtype and its shape");
    return dense_tensor(object, content, dtype, shape);
  }
  const tensorflow::DataType type = tensorflow::data_type(dtype);
  if (type.dtype == nullptr)
    throw Error(ErrorKind::Usage, fmt::format("a TensorProto has no list for {}", dtype.name),
                "give another --dtype");
  return {.view = padded_view(object.program(), list_in(message, object.address(), type), dtype, shape),
          .annotations = {.has_wider_items = type.item_size > dtype.byte_size}};
}

Reading read_proto(const Value& object) {
  TensorMessage message(object);
  const Shape shape = message.shape();
  const tensorflow::DataType type = tensorflow::data_type(message.dtype_code());
  return typed(type.dtype, type.unknown, shape, "cpu",
               [=](const Dtype& dtype) { return values_of(object, message, dtype, shape); });
}

constexpr auto kTensorProtoAdapters = std::to_array<Adapter>({
    {"tensorflow::TensorProto", read_proto},
    {"tensorboard::TensorProto", read_proto},
});

}  // namespace

std::span<const Adapter> tensor_proto_adapters() { return kTensorProtoAdapters; }

}  // namespace tensorloupe
