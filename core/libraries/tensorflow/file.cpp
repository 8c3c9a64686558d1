// A serialised tensorflow.TensorProto, read as Tensor::FromProto does: from tensor_content if that is not
// empty, and else from the list for its dtype, whose last item fills the rest.
#include <fmt/core.h>

#include <algorithm>

#include "core/io/wire.h"
#include "core/libraries/tensorflow/data_type.h"
#include "core/libraries/tensorflow/library.h"
#include "core/tensor/derived.h"
#include "core/tensor/strings.h"

namespace tensorloupe {
namespace {

using wire::Type;

constexpr std::uint64_t kDtype = 1;
constexpr std::uint64_t kShape = 2;
constexpr std::uint64_t kContent = 4;
constexpr std::uint64_t kDim = 2;          // In the shape.
constexpr std::uint64_t kUnknownRank = 3;  // In the shape.
constexpr std::uint64_t kSize = 1;         // In a dim.

struct List {
  std::string_view name;
  std::uint64_t number;
  Type type;
};
constexpr auto kLists = std::to_array<List>({
    {"float_val", 5, Type::Fixed32},
    {"double_val", 6, Type::Fixed64},
    {"int_val", 7, Type::Varint},
    {"string_val", 8, Type::Sized},
    {"scomplex_val", 9, Type::Fixed32},
    {"int64_val", 10, Type::Varint},
    {"bool_val", 11, Type::Varint},
    {"dcomplex_val", 12, Type::Fixed64},
    {"half_val", 13, Type::Varint},
    {"uint32_val", 16, Type::Varint},
    {"uint64_val", 17, Type::Varint},
    {"float8_val", 18, Type::Sized},
});

Bytes bytes_field(const Bytes& message, std::uint64_t number, Job& job) {
  const std::optional<wire::Field> field = wire::find(message, number, Type::Sized, job);
  return field ? field->payload : message.part(0, 0);
}

std::int64_t number_field(const Bytes& message, std::uint64_t number, Job& job) {
  const std::optional<wire::Field> field = wire::find(message, number, Type::Varint, job);
  return field ? field->value : 0;
}

Shape shape_in(const Bytes& message, Job& job) {
  Shape shape;
  wire::each_field(message, job, [&](const wire::Field& field) {
    if (field.number == kDim) shape.push_back(number_field(field.payload, kSize, job));
    at_most(kMaxRank, shape.size(), "axes");
  });
  if (number_field(message, kUnknownRank, job) != 0 || std::ranges::count(shape, -1) != 0)
    throw Error(ErrorKind::Unsupported, "its shape is not fully known", "save a tensor that has values");
  return shape;
}

FileContents values_in(const Bytes& message, const Dtype& dtype, const List& list, const Shape& shape,
                       Job& job) {
  const Bytes content = bytes_field(message, kContent, job);
  if (dtype.is_string()) {
    return FileContents::of(content.size() != 0
                                ? strings_after_lengths(content.memory(), content.range(), shape)
                                : wire::strings(message, list.number, shape, true, job));
  }
  // A 4-bit element has a byte to itself.
  if (content.size() != 0) {
    const TensorView whole = content.whole_tensor(dtype.bits != 0 ? dtype_named("uint8") : dtype, shape);
    return FileContents::of({whole.memory(), whole.address(), dtype, whole.axes()});
  }
  const std::int64_t part = dtype.byte_size / (dtype.kind == NumberKind::Complex ? 2 : 1);
  const Bytes items = list.type == Type::Sized ? bytes_field(message, list.number, job)
                                               : wire::numbers(message, list.number, list.type, part, job);
  if (items.size() % dtype.byte_size != 0) throw damaged("its last complex number has no imaginary part");
  const std::int64_t count = items.size() / dtype.byte_size;
  const TensorView view =
      padded_view(items.memory(), {items.range().begin, count, dtype.byte_size}, dtype, shape);
  FileContents contents = FileContents::of(view);
  if (count > view.element_count())
    contents.note_unread(
        fmt::format("it lists {} values, and its shape takes {}", count, view.element_count()));
  if (count == 0 && view.element_count() != 0)
    contents.note_unread(
        fmt::format("it has no {}, which stands for zeros, unless the file is cut short", list.name));
  return contents;
}

FileContents list(const Bytes& file, Job& job) {
  const tensorflow::DataType type = tensorflow::data_type(number_field(file, kDtype, job));
  const Shape shape = shape_in(bytes_field(file, kShape, job), job);
  if (type.code == 0) throw damaged("it names no dtype");
  if (type.dtype == nullptr) {
    return {.entries = {entry_in("", bytes_field(file, kContent, job), nullptr,
                                 fmt::format("dtype {}", type.code), shape, true)}};
  }
  return values_in(file, *type.dtype, *std::ranges::find(kLists, type.list, &List::name), shape, job);
}

void write(const Saving& saving, Sink& sink) {
  std::string dims;
  for (const std::int64_t length : saving.view.shape())
    dims += wire::sized_field(kDim, wire::number_field(kSize, length));
  const std::string head =
      wire::number_field(kDtype, tensorflow::data_type(saving.dtype).code) + wire::sized_field(kShape, dims);
  wire::write_message(head, kContent, ByteStream(saving.view, {&saving.dtype}, saving.job), sink);
}

}  // namespace

constinit const Format kTensorFlowFormat{
    .name = "tensorproto",
    .aliases = {"tensorflow", "tf", "pb"},
    .extensions = {".pb", ".tensorproto"},
    .list = list,
    .has = [](const Dtype& dtype, const Shape&) { return tensorflow::data_type(dtype).dtype != nullptr; },
    .write = write,
    .rank = 90,
};

}  // namespace tensorloupe
