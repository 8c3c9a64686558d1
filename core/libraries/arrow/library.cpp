// Apache Arrow, whose classes only its own debug info describes. docs/libraries.md lists the versions
// checked. In 64-bit words, where each pointer is a shared_ptr:
//
//   Array         1 a pointer to an ArrayData
//   ArrayData     0 the type; 2 the length; 3 the number of nulls, or -1; 4 the offset; 5 a vector of
//   buffers, with
//                 the validity bits and then the values; 8 a vector of children
//   ChunkedArray  0 a vector of arrays
//   Tensor        1 the type; 3 the buffer; 5 the lengths; 8 the byte strides
//   Buffer        1 whether it is mutable, and whether it is on the CPU; 2 the data; 3 the size; 4 the
//   capacity DataType      5 its code; 9 the length of a fixed-size list
#include "core/libraries/arrow/library.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/words.h"
#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/tensor/derived.h"

namespace tensorloupe {
namespace {

constexpr auto kTypes = std::to_array<DtypeCode>({
    {1, "bool"},
    {2, "uint8"},
    {3, "int8"},
    {4, "uint16"},
    {5, "int16"},
    {6, "uint32"},
    {7, "int32"},
    {8, "uint64"},
    {9, "int64"},
    {10, "float16"},
    {11, "float32"},
    {12, "float64"},
});
constexpr std::int64_t kFixedSizeList = 32;
constexpr std::int64_t kSharedPointerBytes = 16;

// Elements of an ArrayData, counted from the start of its buffers.
struct Window {
  std::int64_t first;
  std::int64_t count;

  std::int64_t end() const { return checked_add(first, count); }
};

void require_class(const Words& object, std::string_view name) {
  if (Hierarchy(object.owner().scope(), object.address()).find(name) != object.address())
    throw object.misfit();
}

std::int64_t code_of(const Words& type) {
  require_class(type, "arrow::DataType");
  return type.integer(5, 4);
}

const Dtype& dtype_of(const Words& type) {
  if (const Dtype* dtype = dtype_for(kTypes, code_of(type))) return *dtype;
  const std::string name = type.class_name();
  const std::size_t start =
      name.find_last_of("0123456789", name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 1)) + 1;
  throw Error(ErrorKind::Unsupported,
              fmt::format("its elements are of {}, and not plain numbers",
                          printable(name.substr(start, name.size() - start - 1))),
              "convert it to an array of numbers or a tensor in the program");
}

Range bytes_of(const Words& buffer) {
  if (buffer.address().is_null()) return {};
  require_class(buffer, "arrow::Buffer");
  const std::int64_t is_on_cpu = buffer.integer(1, 1, 1);
  const std::int64_t size = buffer.integer(3);
  if (is_on_cpu < 0 || is_on_cpu > 1 || size < 0 || size > buffer.integer(4)) throw buffer.misfit();
  if (is_on_cpu == 0) throw in_device_memory("copy it to the CPU in the program");
  return {buffer.pointer(2), size};
}

Range buffer_of(const Words& data, std::int64_t index) {
  if (data.vector_length(5, kSharedPointerBytes) <= index) throw data.misfit();
  return bytes_of(data.behind(5).behind(2 * index));
}

std::shared_ptr<Memory> bits_of(const Words& data, std::int64_t index, Window window) {
  const Range bytes = buffer_of(data, index);
  if (window.count != 0 && bytes.size < divide_up(window.end(), 8)) throw data.misfit();
  return bit_memory(data.owner().program(), bytes.begin, 1);
}

// The memory under a null holds anything. A slice does not know how many it has.
void require_no_nulls(const Words& data, Window window) {
  if (data.integer(3) == 0 || buffer_of(data, 0).begin.is_null()) return;
  const std::shared_ptr<Memory> bits = bits_of(data, 0, window);
  constexpr std::int64_t kBatch = 1 << 16;
  for (std::int64_t done = 0; done < window.count;) {
    poll_cancellation();
    std::vector<std::byte> valid(std::min(kBatch, window.count - done));
    bits->read_exactly(DecodedMemory::kStart + (window.first + done), valid);
    if (std::ranges::count(valid, std::byte{0}) != 0)
      throw Error(ErrorKind::Unsupported, "it has nulls, whose memory holds no values",
                  "use fill_null or drop_null in the program");
    done += std::ssize(valid);
  }
}

// `window` counts from the array's own offset. Each level of fixed-size lists adds an axis to `shape`.
Tensor read_window(const Words& data, Window window, Shape shape) {
  const Value& object = data.owner();
  const std::int64_t code = code_of(data.behind(0));
  if (window.count < 0 || window.end() > data.integer(2) || data.integer(4) < 0) throw data.misfit();
  window.first = checked_add(window.first, data.integer(4));
  if (code == kFixedSizeList) {
    const std::int64_t length = data.behind(0).integer(9, 4);
    if (length < 0 || data.vector_length(8, kSharedPointerBytes) != 1) throw data.misfit();
    require_no_nulls(data, window);
    shape.push_back(length);
    checked_rank(object, std::ssize(shape));
    return read_window(data.behind(8).behind(0),
                       {checked_multiply(window.first, length), checked_multiply(window.count, length)},
                       shape);
  }
  const Dtype& dtype = dtype_of(data.behind(0));
  require_no_nulls(data, window);
  if (dtype.kind == NumberKind::Bool)
    return {{bits_of(data, 1, window), DecodedMemory::kStart + window.first, dtype,
             packed_axes(shape, 1, Order::C)}};
  const Range bytes = buffer_of(data, 1);
  const std::int64_t skipped = window.count == 0 ? 0 : checked_multiply(window.first, dtype.byte_size);
  return dense_tensor(object, {bytes.begin + skipped, bytes.size - skipped}, dtype, shape);
}

Tensor read_whole(const Words& data) {
  if (data.pointer(0).is_null()) throw holds_nothing();
  return read_window(data, {0, data.integer(2)}, {data.integer(2)});
}

Reading read_data(const Value& object) { return read_whole(Words(object)); }

Reading read_array(const Value& object) {
  const Words array(object);
  require_class(array, "arrow::Array");
  return read_whole(array.behind(1));
}

Reading read_chunks(const Value& object) {
  const Words chunked(object);
  const std::int64_t count = chunked.vector_length(0, kSharedPointerBytes);
  code_of(chunked.behind(3));
  return List{"an array in " + counted(count, "chunk"), count, [=](std::int64_t index) {
                return Value(declared_type("arrow::Array"), object.scope(),
                             chunked.behind(0).pointer(2 * index));
              }};
}

Reading read_tensor(const Value& object) {
  const Words tensor(object);
  require_class(tensor, "arrow::Tensor");
  const Dtype& dtype = dtype_of(tensor.behind(1));
  const Shape shape = tensor.vector_shape(5);
  const Shape strides = tensor.vector_shape(8);
  if (strides.size() != shape.size() || dtype.kind == NumberKind::Bool) throw tensor.misfit();
  const Range bytes = bytes_of(tensor.behind(3));
  if (element_count(object, shape) == 0) return dense_tensor(object, bytes, dtype, shape);
  const TensorView view(object.program(), bytes.begin, dtype, strided_axes(shape, strides, 1));
  require_within(bytes, view);
  return Tensor{view};
}

// A class that is only declared has no bases, so each of the usual ones is named.
constexpr auto kAdapters = std::to_array<Adapter>({
    {"arrow::Array", read_array},
    {"arrow::FlatArray", read_array},
    {"arrow::PrimitiveArray", read_array},
    {"arrow::NumericArray", read_array},
    {"arrow::BooleanArray", read_array},
    {"arrow::FixedSizeListArray", read_array},
    {"arrow::ArrayData", read_data},
    {"arrow::ChunkedArray", read_chunks, Adapter::Role::Quiet},
    {"arrow::Tensor", read_tensor},
    {"arrow::NumericTensor", read_tensor},
});

}  // namespace

std::span<const Adapter> arrow_adapters() { return kAdapters; }

Library arrow_library() { return {.adapters = {arrow_adapters()}}; }

}  // namespace tensorloupe
