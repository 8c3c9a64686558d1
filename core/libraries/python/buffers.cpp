// After the object's header:
//   numpy.ndarray  data, nd, dimensions, strides, base, descr; and in that, typeobj, kind, type, byteorder
//   array.array    the length, ob_item, the capacity, ob_descr; and in that, the type code and the item size
//   memoryview     flags at 24, and a Py_buffer at 40
//   bytes          the length, a hash, and the bytes
//   bytearray      the length, the capacity, the allocation, and the first byte in that
//   a NumPy scalar its value
#include "core/libraries/python/buffers.h"

#include <fmt/core.h>

#include "core/adapters/kit/fields.h"
#include "core/target/reordered_memory.h"

namespace tensorloupe::python {
namespace {

struct Buffer {
  Address data;
  Shape shape;
  Shape byte_strides;
  char byte_order = '=';  // As the struct module and NumPy write it.
};

Reading read_buffer(const Object& object, const Buffer& buffer, const Dtype* known, const std::string& code,
                    std::int64_t item_size) {
  return typed(known, unknown_dtype(code), buffer.shape, "cpu", [=](const Dtype& dtype) -> Tensor {
    if (&dtype != known && dtype.byte_size > item_size)
      throw Error(ErrorKind::Usage, fmt::format("an element has only {} bytes", item_size),
                  "give a --dtype that fits");
    std::shared_ptr<Memory> memory = object.scope().memory;
    if (buffer.byte_order == '<' || buffer.byte_order == '>' || buffer.byte_order == '!')
      memory = in_byte_order(memory, buffer.byte_order == '<' ? std::endian::little : std::endian::big);
    Axes axes = strided_axes(buffer.shape, buffer.byte_strides, 1);
    // An element that is several of `dtype`, such as a record, gets an axis of its own.
    if (&dtype != known && item_size / dtype.byte_size > 1)
      axes.push_back({item_size / dtype.byte_size, dtype.byte_size});
    element_count(value_at(object.scope(), object.address()), buffer.shape);
    return {TensorView(memory, buffer.data, dtype, axes)};
  });
}

// A format of the struct module gives the kind. The width depends on its prefix, so it comes from the buffer.
const Dtype* dtype_of_format(std::string_view format, std::int64_t item_size) {
  const auto is_one_of = [&](std::string_view codes) {
    return format.size() == 1 && codes.find(format) != std::string_view::npos;
  };
  if (format == "?") return find_dtype("bool");
  const bool is_complex = format == "Zf" || format == "Zd" || is_one_of("FD");
  const char* const kind = is_complex             ? "complex"
                           : is_one_of("efd")     ? "float"
                           : is_one_of("bhilqn")  ? "int"
                           : is_one_of("BHILQNc") ? "uint"
                                                  : nullptr;
  return kind == nullptr ? nullptr : find_dtype(fmt::format("{}{}", kind, 8 * item_size));
}

// By the name of its scalar type, such as numpy.float32 or ml_dtypes.bfloat16.
const Dtype* dtype_of_scalar(std::string_view name) {
  name.remove_prefix(name.rfind('.') + 1);
  if (name == "bool_") return find_dtype("bool");
  if (name == "longlong" || name == "ulonglong") return find_dtype(name.front() == 'u' ? "uint64" : "int64");
  const Dtype* dtype = find_dtype(name);
  return dtype != nullptr && dtype->name == name ? dtype : nullptr;
}

std::int64_t rank_of(const Object& object, std::int64_t offset) {
  return checked_rank(value_at(object.scope(), object.address()), object.integer(offset, 4));
}

}  // namespace

Reading read_ndarray(const Object& array) {
  if (array.is_a("MaskedArray"))
    throw Error(ErrorKind::Unsupported, "it is a masked array, whose memory holds the masked values too",
                "look at its filled() or its data in the program");
  const std::int64_t rank = rank_of(array, 8);
  const Object description = array.other(array.pointer(40));
  const Buffer buffer{array.pointer(0), read_shape(array.memory(), array.pointer(16), rank, 8),
                      read_shape(array.memory(), array.pointer(24), rank, 8),
                      static_cast<char>(description.integer(10, 1))};
  // NumPy 1 has the item size at 16 and then an alignment, never 0. NumPy 2 has a word of 8 flags there.
  const bool is_numpy_1 = description.integer(20, 4) != 0;
  const std::string scalar = array.other(description.pointer(0)).name();
  return read_buffer(array, buffer, dtype_of_scalar(scalar),
                     fmt::format("dtype {} ({})", description.integer(12, 4), scalar),
                     is_numpy_1 ? description.integer(16, 4) : description.integer(24));
}

Reading read_array(const Object& array) {
  const Address description = array.pointer(24);
  const std::int64_t item_size = array.memory().read_signed(description + 4, 4);
  const std::string code = array.memory().read_text(description, 3);
  return read_buffer(array, {array.pointer(8), {array.integer(0)}, {item_size}},
                     dtype_of_format(code, item_size), fmt::format("type code '{}'", code), item_size);
}

Reading read_memoryview(const Object& view) {
  constexpr std::int64_t kBuffer = 40;
  if ((view.integer(24, 4) & 1) != 0)
    throw Error(ErrorKind::Freed, "the memoryview was released", "stop before its release()");
  if (!view.pointer(kBuffer + 64).is_null())
    throw Error(ErrorKind::Unsupported, "its rows are held by pointers (suboffsets)",
                "look at its tobytes() in the program");
  const std::int64_t rank = rank_of(view, kBuffer + 36);
  const std::int64_t item_size = view.integer(kBuffer + 24);
  const std::string format = view.memory().read_text(view.pointer(kBuffer + 40), 64);
  const bool has_prefix = format.find_first_of("@=<>!") == 0;
  const Buffer buffer{view.pointer(kBuffer), read_shape(view.memory(), view.pointer(kBuffer + 48), rank, 8),
                      read_shape(view.memory(), view.pointer(kBuffer + 56), rank, 8),
                      has_prefix ? format.front() : '='};
  return read_buffer(view, buffer, dtype_of_format(format.substr(has_prefix ? 1 : 0), item_size),
                     fmt::format("format '{}'", format), item_size);
}

Reading read_bytes(const Object& bytes) {
  return read_buffer(bytes, {bytes.field(16), {bytes.integer(0)}, {1}}, &dtype_named("uint8"), "", 1);
}

Reading read_bytearray(const Object& array) {
  if (array.integer(0) > array.integer(8))
    throw invalid_object(value_at(array.scope(), array.address()), "it is longer than its capacity");
  return read_buffer(array, {array.pointer(24), {array.integer(0)}, {1}}, &dtype_named("uint8"), "", 1);
}

bool is_scalar_class(std::string_view name) {
  return (name.starts_with("numpy.") || name.starts_with("ml_dtypes.")) && dtype_of_scalar(name) != nullptr;
}

Reading read_scalar(const Object& scalar, std::string_view name, Part /*part*/) {
  const Dtype* const dtype = dtype_of_scalar(name);
  return read_buffer(scalar, {scalar.field(0)}, dtype, "", dtype->byte_size);
}

}  // namespace tensorloupe::python
