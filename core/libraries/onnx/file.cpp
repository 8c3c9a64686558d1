// A serialised onnx.TensorProto, such as the input_0.pb of ONNX's test data. Its values are in raw_data, or
// in the list for its type, or in another file. 4-bit elements are packed in each. A model holds many.
#include <fmt/core.h>

#include <utility>

#include "core/dtype/codes.h"
#include "core/io/wire.h"
#include "core/libraries/onnx/codes.h"
#include "core/libraries/onnx/library.h"
#include "core/libraries/onnx/model.h"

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

constexpr std::int64_t kUint2 = 25;
constexpr std::int64_t kInt2 = 26;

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
  if (code == 0) throw damaged("it names no data_type, and is no model either");
  return code;
}

// Four to a byte, the lowest bits first. Each gets a byte of its own here.
class TwoBitMemory final : public DecodedMemory {
 public:
  TwoBitMemory(Bytes packed, bool is_signed)
      : DecodedMemory(Machine{}, Encoding::Packed), packed_(std::move(packed)), is_signed_(is_signed) {}

 private:
  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    std::vector<std::byte> bytes(divide_up((offset % 4) + std::ssize(destination), 4));
    if (auto fault = packed_.memory()->read(packed_.range().begin + (offset / 4), bytes)) return fault;
    for (std::size_t i = 0; i < destination.size(); ++i) {
      const std::size_t place = i + (offset % 4);
      const int code = std::to_integer<int>(bytes[place / 4] >> (2 * (place % 4))) & 3;
      destination[i] = static_cast<std::byte>(is_signed_ && code >= 2 ? code - 4 : code);
    }
    return std::nullopt;
  }

  Bytes packed_;
  bool is_signed_;
};

Entry two_bit_entry(const Bytes& data, bool is_signed, const Shape& shape) {
  const Dtype& dtype = dtype_named(is_signed ? "int8" : "uint8");
  TensorView view = decoded_view(std::make_shared<TwoBitMemory>(data, is_signed), dtype, shape);
  data.whole_tensor(dtype, {divide_up(view.element_count(), 4)});
  return {"", [view](const Dtype*) { return view; }, "widened from 2 bits"};
}

Shape shape_in(const Bytes& message, Job& job) {
  Shape shape;
  wire::each_number(message, kDims, Type::Varint, job, [&](std::int64_t length) {
    shape.push_back(length);
    at_most(kMaxRank, shape.size(), "axes");
  });
  return shape;
}

std::vector<Entry> list_tensor(const Bytes& file, std::map<Path, Bytes>& other_files, Job& job) {
  const std::int64_t code = data_type_in(file, job);
  const Shape shape = shape_in(file, job);
  const std::optional<wire::Field> location = wire::find(file, kDataLocation, Type::Varint, job);
  const bool is_external = location && location->value == 1;
  if ((location && location->value != 0 && !is_external) || wire::find(file, kSegment, Type::Sized, job)) {
    throw Error(ErrorKind::Unsupported,
                "it is only a segment, or its values are in a place that we do not know",
                "load it with onnx, and save it whole");
  }
  if (code == kOnnxString)
    return {{.open = [view = wire::strings(file, kStringData, shape, false, job)](const Dtype*) {
      return view;
    }}};

  const Dtype* const dtype = dtype_for(onnx_codes(), code);
  std::optional<wire::Field> raw = wire::find(file, kRawData, Type::Sized, job);
  if ((raw || is_external) && dtype != nullptr && listed_values(file, *dtype, job).size() != 0)
    throw damaged("it has its values twice, as bytes and as a list");
  if (is_external) raw = {kRawData, Type::Sized, 0, onnx_external_data(file, other_files, job)};
  if (code == kUint2 || code == kInt2)
    return {two_bit_entry(raw ? raw->payload : listed_values(file, dtype_named("uint8"), job), code == kInt2,
                          shape)};
  const Bytes data = raw                ? raw->payload
                     : dtype != nullptr ? listed_values(file, *dtype, job)
                                        : file.part(0, 0);
  return {entry_in("", data, dtype, fmt::format("data type {}", code), shape, true)};
}

// A SequenceProto or an OptionalProto has a name in field 1, the kind of its items in 2, and the items in the
// field for that kind. Nothing but those fields tells one from a tensor.
std::optional<std::vector<Bytes>> items_of_container(const Bytes& message, Job& job) {
  constexpr auto kFieldOfKind = std::to_array<std::uint64_t>({0, 3, 0, 5, 0, 7});
  const std::optional<wire::Field> kind = wire::find(message, kDataType, Type::Varint, job);
  const std::uint64_t wanted = kind && std::cmp_less(kind->value, kFieldOfKind.size()) && kind->value > 0
                                   ? kFieldOfKind.at(kind->value)
                                   : 0;
  bool fits = wanted != 0;
  std::vector<Bytes> items;
  wire::each_field(message, job, [&](const wire::Field& field) {
    fits = fits && (field.number == kDataType ||
                    (field.type == Type::Sized && (field.number == 1 || field.number == wanted)));
    if (fits && field.number == wanted) items.push_back(field.payload);
    at_most(kMaxEntries, items.size(), "tensors");
  });
  return fits ? std::optional(items) : std::nullopt;
}

void add_entries(const Bytes& message, const std::string& name, std::uint64_t depth, Job& job,
                 std::vector<Entry>& entries) {
  constexpr std::uint64_t kMaxDepth = 8;
  at_most(kMaxDepth, depth, "levels of nesting");
  std::optional<std::vector<Bytes>> items;
  try {
    std::map<Path, Bytes> other_files;
    entries.push_back(list_tensor(message, other_files, job).front());
    entries.back().name = name;
  } catch (const Error&) {
    items = items_of_container(message, job);
    if (!items) throw;
  }
  at_most(kMaxEntries, entries.size(), "tensors");
  for (std::size_t i = 0; items && i < items->size(); ++i)
    add_entries((*items)[i], name + (name.empty() ? "" : ".") + std::to_string(i), depth + 1, job, entries);
}

Entry floats_entry(const OnnxValues& values, Job& job) {
  return {
      values.name,
      [attribute = values.message, is_list = values.kind == OnnxValues::Kind::Floats, &job](const Dtype*) {
        const Bytes data = wire::numbers(
            attribute, is_list ? OnnxValues::kFloatsField : OnnxValues::kFloatField, Type::Fixed32, 4, job);
        return data.whole_tensor(dtype_named("float32"), is_list ? Shape{data.size() / 4} : Shape{});
      }};
}

// A tensor is read only when it is opened.
FileContents list_model(const Bytes& file, Job& job) {
  const auto other_files = std::make_shared<std::map<Path, Bytes>>();
  FileContents contents{.other_data = {"the graph"}};
  std::vector<Entry>& entries = contents.entries;
  std::uint64_t name_bytes = 0;
  each_onnx_tensor(file, job, [&](const OnnxValues& values) {
    const std::string& name = values.name;
    at_most(kMaxEntries, entries.size() + 1, "tensors");
    at_most(kMaxHeaderBytes, name_bytes += name.size(), "bytes of names");
    if (values.kind == OnnxValues::Kind::Float || values.kind == OnnxValues::Kind::Floats)
      return entries.push_back(floats_entry(values, job));
    if (values.kind == OnnxValues::Kind::Sparse)
      return entries.push_back(
          refused_entry(name, {ErrorKind::Unsupported, "it is sparse", "save it dense"}));
    contents.data_files.insert(onnx_external_file(values.message, job));
    const auto open = [message = values.message, other_files, &job](const Dtype* given) {
      return list_tensor(message, *other_files, job).front().open(given);
    };
    const auto outline = [message = values.message, open, &job] {
      const Dtype* const dtype = dtype_for(onnx_codes(), data_type_in(message, job));
      if (dtype == nullptr || dtype->bits != 0) return Outline::of(open(nullptr));
      return Outline::of({message.memory(), message.range().begin, *dtype,
                          packed_axes(shape_in(message, job), dtype->byte_size, Order::C)});
    };
    entries.push_back({.name = name, .open = open, .outline = outline});
  });
  contents.data_files.erase("");
  return contents;
}

FileContents list(const Bytes& file, Job& job) {
  if (is_onnx_model(file, job)) return list_model(file, job);
  std::vector<Entry> entries;
  add_entries(file, "", 0, job, entries);
  if (entries.empty())
    throw Error(ErrorKind::BadFile, "it is an empty sequence or optional", "open one that holds a tensor");
  return {.entries = std::move(entries)};
}

void write(const Saving& saving, Sink& sink) {
  std::string head;
  for (const std::int64_t length : saving.view.shape()) head += wire::number_field(kDims, length);
  head += wire::number_field(kDataType, code_for(onnx_codes(), saving.dtype).value_or(0));
  head += wire::sized_field(kName, saving.name);
  wire::write_message(head, kRawData, saving.elements(), sink);
}

}  // namespace

constinit const Format kOnnxFormat{
    .name = "onnx",
    .extensions = {".onnx", ".pb"},
    // TensorFlow's has its shape in that field, and never a number.
    .recognizes =
        [](const Bytes& file, Job& job) {
          bool is_model = false;
          attempt([&] { is_model = is_onnx_model(file, job); });
          return is_model || parses<data_type_in>(file, job);
        },
    .list = list,
    .has = [](const Dtype& dtype, const Shape&) { return code_for(onnx_codes(), dtype).has_value(); },
    .write = write,
    .keeps_order = true,
    .needs_extension = true,
    .rank = 100,
};

}  // namespace tensorloupe
