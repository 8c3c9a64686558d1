// onnx::TensorProto. Its values are in raw_data, or else in the list for its type. docs/types.md lists the
// versions.
#include <fmt/core.h>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/protobuf.h"
#include "core/adapters/kit/rtti.h"
#include "core/libraries/onnx/codes.h"
#include "core/libraries/onnx/library.h"
#include "core/tensor/derived.h"
#include "core/tensor/packed.h"
#include "core/tensor/strings.h"

namespace tensorloupe {
namespace {

// In the schema's order, which is also that of protobuf's reflection table.
constexpr auto kFields = std::to_array<std::string_view>(
    {"dims", "data_type", "segment", "float_data", "int32_data", "string_data", "int64_data", "name",
     "doc_string", "raw_data", "external_data", "data_location", "double_data", "uint64_data"});

// The message with its members, which a shipped library describes only in that table.
Value described(const Value& object) {
  if (!is_only_declared(object)) return object.find_member("_impl_").value_or(object);
  if (!Hierarchy(object.scope(), object.address()).find(object.info().name))
    throw invalid_object(object, "it is no live message");
  for (const char* file : {"onnx_2fonnx_2dml", "onnx_2fonnx"}) {
    const Shape table = protobuf::offset_table(object.scope(), file, 512);
    // protoc puts the strings in the order of their numbers, and the segment's pointer before the two
    // integers.
    const auto offsets = protobuf::find_offsets(table, kFields.size(), [](auto at) {
      return at[9] == at[7] + 8 && at[8] == at[9] + 8 && at[1] == at[2] + 8 && at[11] == at[1] + 4 &&
             at[0] < at[3] && at[3] < at[4];
    });
    std::vector<Member> members;
    for (std::size_t i = 0; i < kFields.size() && !offsets.empty(); ++i)
      members.push_back(
          {fmt::format("{}_", kFields[i]), offsets[i], declared_type(fmt::format("field {}", kFields[i]))});
    if (!members.empty()) return object.part(record_type(object.info().name, offsets[11] + 4, members), 0);
  }
  const Value defined = object.defined();
  return defined.find_member("_impl_").value_or(defined);
}

TensorView values_of(const Value& object, const Value& fields, const Dtype& dtype, const Shape& shape) {
  const std::shared_ptr<Memory>& memory = object.program();
  const std::int64_t count = element_count(object, shape);
  const auto require = [&](std::int64_t found, std::int64_t needed, std::string_view what) {
    if (found == needed) return;
    throw Error(ErrorKind::Unsupported, fmt::format("it has {} {}, where {} are needed", found, what, needed),
                "stop after it has been filled");
  };
  if (dtype.is_string()) {
    const protobuf::Items items = protobuf::repeated_pointers(fields.member("string_data_"));
    require(items.count, count, "strings");
    return string_view_of(memory, shape, [=](std::int64_t number) {
      return std_string_at(*memory,
                           memory->read_pointer(items.first + (number * memory->machine().pointer_size)));
    });
  }
  if (const Range raw = protobuf::bytes_of(fields.member("raw_data_")); raw.size != 0 || count == 0) {
    if (memory->machine().byte_order != std::endian::little && dtype.byte_size > 1)
      throw Error(ErrorKind::Unsupported, "its raw_data is little-endian, and the target is not",
                  "save the message to a file, and read that");
    TensorView view = stored_view(memory, raw.begin, dtype, packed_axes(shape, dtype.byte_size, Order::C));
    require(raw.size, stored_extent(view).size, "bytes of raw_data");
    return view;
  }
  if (dtype.bits != 0)
    throw Error(ErrorKind::Unsupported, "its 4-bit values are paired in int32_data", "look at that list");
  const OnnxList list = onnx_list_for(dtype);
  const std::int64_t parts = dtype.kind == NumberKind::Complex ? 2 : 1;
  const protobuf::Items items = protobuf::repeated_numbers(fields.member(fmt::format("{}_", list.name)),
                                                           list.item_size, object.address());
  require(items.count, checked_multiply(count, parts), fmt::format("items in {}", list.name));
  return padded_view(memory, {items.first, count, list.item_size * parts}, dtype, shape);
}

Reading read_proto(const Value& object) {
  const Value fields = described(object);
  Memory& memory = *object.program();
  const protobuf::Items dims = protobuf::repeated_numbers(fields.member("dims_"), 8, object.address());
  const Shape shape = read_shape(memory, dims.first, checked_rank(object, dims.count), 8);
  const std::int64_t code = memory.read_signed(fields.member("data_type_").address(), 4);
  const Dtype* const known = code == kOnnxString ? &string_dtype() : dtype_for(onnx_codes(), code);
  return typed(
      known, unknown_dtype(fmt::format("data type {}", code)), shape, "cpu", [=](const Dtype& dtype) {
        if (object.program()->read_signed(fields.member("data_location_").address(), 4) != 0)
          throw Error(ErrorKind::Unsupported, "its values are in an external file",
                      "read that file as raw bytes");
        Tensor tensor{values_of(object, fields, dtype, shape)};
        tensor.annotations.name = own_name_in(*object.program(), protobuf::bytes_of(fields.member("name_")));
        tensor.annotations.has_wider_items = tensor.view.rank() != 0
                                                 ? !tensor.view.is_contiguous(Order::C)
                                                 : dtype.byte_size < onnx_list_for(dtype).item_size;
        return tensor;
      });
}

constexpr auto kAdapters = std::to_array<Adapter>({{"onnx::TensorProto", read_proto}});

}  // namespace

std::span<const Adapter> onnx_adapters() { return kAdapters; }

}  // namespace tensorloupe
