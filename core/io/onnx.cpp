// A serialised onnx.TensorProto, such as the input_0.pb of ONNX's test data. Its values are in raw_data, or
// in the list for its type. 4-bit elements are packed in both.
#include <fmt/core.h>

#include "core/dtype/codes.h"
#include "core/io/wire.h"

namespace tensorloupe {
namespace {

using wire::Type;

constexpr std::uint64_t kDims = 1;
constexpr std::uint64_t kDataType = 2;
constexpr std::uint64_t kSegment = 3;
constexpr std::uint64_t kStringData = 6;
constexpr std::uint64_t kName = 8;
constexpr std::uint64_t kRawData = 9;
constexpr std::uint64_t kDataLocation = 14;

Bytes listed_values(const Bytes& message, const Dtype& dtype, Job& job) {
  const OnnxList list = onnx_list_for(dtype);
  if (dtype.format != &kFloat32 && dtype.format != &kFloat64)
    return wire::numbers(message, list.number, Type::Varint, dtype.byte_size, job);
  return wire::numbers(message, list.number, list.item_size == 4 ? Type::Fixed32 : Type::Fixed64,
                       list.item_size, job);
}

std::int64_t data_type_in(const Bytes& message, Job& job) {
  std::int64_t code = 0;
  wire::each_field(message, job, [&](const wire::Field& field) {
    if (field.number == kDataType && field.type == Type::Varint) code = field.value;
  });
  if (code == 0) throw damaged("it names no data_type, so it may be a model and not a single tensor");
  return code;
}

std::vector<Entry> list(const Bytes& file, Job& job) {
  const std::int64_t code = data_type_in(file, job);
  Shape shape;
  wire::each_number(file, kDims, Type::Varint, job, [&](std::int64_t length) {
    shape.push_back(length);
    at_most(kMaxRank, shape.size(), "axes");
  });
  const std::optional<wire::Field> location = wire::find(file, kDataLocation, Type::Varint, job);
  if ((location && location->value != 0) || wire::find(file, kSegment, Type::Sized, job)) {
    throw Error(ErrorKind::Unsupported, "its values are in another file, or it is only a segment",
                "load it with onnx, and save it whole");
  }
  if (code == kOnnxString)
    return {{.open = [view = wire::strings(file, kStringData, shape, false, job)](const Dtype*) {
      return view;
    }}};

  const Dtype* const dtype = dtype_for(onnx_codes(), code);
  const std::optional<wire::Field> raw = wire::find(file, kRawData, Type::Sized, job);
  const Bytes data = raw                ? raw->payload
                     : dtype != nullptr ? listed_values(file, *dtype, job)
                                        : file.part(0, 0);
  return {entry_in("", data, dtype, fmt::format("data type {}", code), shape, true)};
}

void write(const Saving& saving, Sink& sink) {
  std::string head;
  for (const std::int64_t length : saving.view.shape()) head += wire::varint_field(kDims, length);
  head += wire::varint_field(kDataType, code_for(onnx_codes(), saving.dtype).value_or(0));
  wire::write_message(head + wire::sized_field(kName, saving.name), kRawData, saving.elements(), sink);
}

}  // namespace

constinit const Format kOnnxFormat{
    .name = "onnx",
    .extensions = {".onnx", ".pb"},
    // TensorFlow's has its shape in that field, and never a number.
    .recognizes = parses<data_type_in>,
    .list = list,
    .has = [](const Dtype& dtype, const Shape&) { return code_for(onnx_codes(), dtype).has_value(); },
    .write = write,
    .needs_extension = true,
};

}  // namespace tensorloupe
