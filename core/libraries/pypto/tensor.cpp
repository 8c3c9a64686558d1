// PyPTO, in npu::tile_fwk. docs/types.md lists the versions checked.
//
//   RawTensorData      dataType_, shape_, stride_; its bytes are a vector: its base class, or later *data_
//   LogicalTensorData  data_, a RawTensorData; shape_, validShape_, offset_. Its own stride_ is not the
//   layout.
#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/libraries/pypto/library.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

enum class Packing : std::uint8_t {
  None,
  Flat,        // Two values to a byte, running on from row to row.
  PaddedRows,  // Two to a byte, the high half first, and each row starts a byte.
  Pairs,       // Two to a byte, the low half first, and the shape counts bytes.
};

struct DataType {
  std::string_view name;   // The enumerator, without DT_.
  std::string_view dtype;  // Empty where the encoding is not one that we know for sure.
  Packing packing = Packing::None;
};

// Up to DOUBLE, in the order of their values. Those after it have moved, so they go by their names alone.
// FP8E8M0 has been decoded in two ways, and neither is float8_e8m0fnu. INT4's order of halves is not known.
constexpr std::int64_t kFixedCodes = 17;
constexpr auto kDataTypes = std::to_array<DataType>({
    {"INT4", "", Packing::Flat},
    {"INT8", "int8"},
    {"INT16", "int16"},
    {"INT32", "int32"},
    {"INT64", "int64"},
    {"FP8", "float8_e4m3fn"},
    {"FP16", "float16"},
    {"FP32", "float32"},
    {"BF16", "bfloat16"},
    {"HF4", "", Packing::Flat},
    {"HF8", ""},
    {"UINT8", "uint8"},
    {"UINT16", "uint16"},
    {"UINT32", "uint32"},
    {"UINT64", "uint64"},
    {"BOOL", "bool"},
    {"DOUBLE", "float64"},
    {"FP8E4M3", "float8_e4m3fn"},
    {"FP8E5M2", "float8_e5m2"},
    {"FP8E8M0", ""},
    {"FP4_E2M1X2", "float4_e2m1fn", Packing::Pairs},
    {"FP4_E1M2X2", "", Packing::Pairs},
    {"FP4_E2M1", "float4_e2m1fn", Packing::PaddedRows},
    {"FP4_E1M2", "", Packing::PaddedRows},
});

Range storage_of(const Value& raw) {
  if (const auto data = raw.find_member("data_")) return bytes_in(behind(*data));
  const std::vector<Member>& members = raw.type()->members();
  if (members.empty() || !members.front().is_base) throw unknown_layout(raw, "member data_");
  return bytes_in(raw.part(members.front()));
}

class Storage {
 public:
  explicit Storage(const Value& raw)
      : raw_(raw),
        shape_(read_shape(raw, raw.member("shape_"))),
        strides_(read_shape(raw, raw.member("stride_"))),
        bytes_(storage_of(raw)) {
    if (shape_.empty())
      throw Error(ErrorKind::Undefined, "the tensor has no shape", "stop after it has been set");
    if (strides_.size() != shape_.size())
      throw invalid_object(raw, "its shape and its strides differ in rank");
    element_count(raw, shape_);

    const Value type = raw.member("dataType_");
    code_ = type.integer();
    name_ = type.type()->enumerator_name(code_).value_or("");
    if (name_.starts_with("DT_")) name_.erase(0, 3);
    if (name_.empty() && code_ >= 0 && code_ < kFixedCodes) name_ = kDataTypes.at(code_).name;
    if (const auto* known = std::ranges::find(kDataTypes, name_, &DataType::name); known != kDataTypes.end())
      type_ = *known;
  }

  const Shape& shape() const { return shape_; }

  // `valid` of the tile `shape` at `offset`. `stored_valid` is what the object has for that.
  Reading read(const Shape& offset, const Shape& shape, const Shape& valid, const Shape& stored_valid) const {
    const Error unknown =
        unknown_dtype(fmt::format("data type {}{}", code_, name_.empty() ? "" : " (DT_" + name_ + ")"));
    return typed(find_dtype(type_.dtype), unknown, valid, "cpu", [=, *this](const Dtype& dtype) {
      Tensor tensor{.view = view(dtype, offset, valid), .note = note()};
      auto& tile =
          tensor.annotations.details_of_whole.emplace<PyptoTile>(PyptoTile{shape, stored_valid, name_});
      if (holds(offset, shape)) tile.whole = view(dtype, offset, shape);
      return tensor;
    });
  }

  bool holds(const Shape& offset, const Shape& shape) const {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (offset[axis] < 0 || shape[axis] < 0 || shape[axis] > shape_[axis] - offset[axis]) return false;
    }
    return true;
  }

 private:
  TensorView view(const Dtype& dtype, const Shape& offset, const Shape& shape) const {
    const bool counts_nibbles = type_.packing != Packing::Pairs && dtype.bits != 0;
    Shape strides = strides_;
    if (type_.packing == Packing::PaddedRows) {
      Shape padded = shape_;
      padded.back() = checked_add(padded.back(), padded.back() % 2);
      strides = packed_strides(padded, Order::C);
    }
    std::int64_t first = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      first = checked_add(first, checked_multiply(offset[axis], strides[axis]));

    TensorView view =
        counts_nibbles
            ? packed_view(raw_.program(), bytes_.begin, dtype, strided_axes(shape, strides, 1),
                          type_.packing == Packing::PaddedRows ? Nibbles::HighFirst : Nibbles::LowFirst,
                          first)
            : checked_tensor(raw_, raw_.program(), bytes_.begin + checked_multiply(first, dtype.byte_size),
                             {&dtype, std::nullopt}, shape, strides)
                  .view;
    if (dtype.bits != 0 && !counts_nibbles) view = unpacked(view, dtype);
    require_within(bytes_, view);
    return view;
  }

  std::string note() const {
    if (const auto shared = raw_.find_member("isShmTensor_"); shared && shared->integer() != 0)
      return "this is a private copy of a shared-memory tensor, and may be out of date";
    if (const auto device = raw_.find_member("devPtr_"); device && !device->pointer().is_null())
      return "this is the host's copy of a device tensor, and may be out of date";
    return "";
  }

  Value raw_;
  Shape shape_;
  Shape strides_;
  Range bytes_;
  std::int64_t code_ = 0;
  std::string name_;
  DataType type_;
};

Reading read_raw(const Value& object) {
  const Storage storage(object.defined());
  return storage.read(Shape(storage.shape().size()), storage.shape(), storage.shape(), storage.shape());
}

Reading read_logical(const Value& object) {
  const Value logical = object.defined();
  const Storage storage(behind(logical.member("data_")));
  const Shape shape = read_shape(logical, logical.member("shape_"));
  const Shape offset = read_shape(logical, logical.member("offset_"));
  const Shape stored_valid = read_shape(logical, logical.member("validShape_"));
  Shape valid = stored_valid.empty() ? shape : stored_valid;

  // The library checks none of this.
  const auto misfit = [&](std::string_view how) {
    return Error(ErrorKind::Unsupported,
                 fmt::format("the view {} (valid {}) at offset {} {} its raw tensor {}", list_text(shape),
                             list_text(valid), list_text(offset), how, list_text(storage.shape())),
                 "look at its data_");
  };
  for (const std::size_t rank : {shape.size(), offset.size(), valid.size()}) {
    if (rank != storage.shape().size()) throw misfit("differs in rank from");
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0) valid[axis] = std::min(valid[axis], shape[axis]);
  }
  // An empty tile past the end is how a loop's tail looks.
  const bool is_void = std::ranges::min(valid) == 0;
  if (!is_void && !storage.holds(offset, valid)) throw misfit("does not fit");
  return storage.read(offset, shape, valid, stored_valid);
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"npu::tile_fwk::RawTensorData", read_raw},
    {"npu::tile_fwk::LogicalTensorData", read_logical},
});

}  // namespace

std::span<const Adapter> pypto_adapters() { return kAdapters; }

}  // namespace tensorloupe
