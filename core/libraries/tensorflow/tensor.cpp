// tensorflow::Tensor, from TensorFlow as it is shipped: with no debug info. docs/types.md lists the versions.
//
//   Tensor        16 bytes of shape, with the dtype in byte 13, the rank in 14 and the form in 15;
//                 the element count; buf_
//   TensorBuffer  a vtable, a reference count, data_; then alloc_ in a Buffer, and root_ in a SubBuffer

#include <utility>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"
#include "core/libraries/tensorflow/data_type.h"
#include "core/libraries/tensorflow/library.h"
#include "core/tensor/strings.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kShapeBytes = 24;

Shape shape_in(const Value& tensor) {
  Memory& memory = *tensor.home();
  const Address at = tensor.address();
  const auto rank = checked_rank(tensor, static_cast<std::int64_t>(memory.read_unsigned(at + 14, 1)));
  const std::uint64_t form = memory.read_unsigned(at + 15, 1);
  Shape shape;
  if (form == 2) {
    // An absl::InlinedVector: twice its size, plus 1 if the items are on the heap; then they, or their
    // address.
    Memory& program = *tensor.program();
    const Address vector = memory.read_pointer(at);
    const std::uint64_t tagged_size = program.read_pointer(vector).value;
    if (std::cmp_not_equal(tagged_size / 2, rank)) throw invalid_object(tensor, "it has two ranks");
    shape =
        read_shape(program, tagged_size % 2 == 0 ? vector + 8 : program.read_pointer(vector + 8), rank, 8);
  } else {
    const std::int64_t size = form == 0 ? 2 : 4;
    if (form > 2 || rank * size > 12) throw invalid_object(tensor, "its shape has no known form");
    for (std::int64_t i = 0; i < rank; ++i)
      shape.push_back(static_cast<std::int64_t>(memory.read_unsigned(at + (i * size), size)));
  }
  if (element_count(tensor, shape) != memory.read_signed(at + 16, 8))
    throw invalid_object(tensor, "its shape and its element count disagree");
  return shape;
}

// No member names the device, so the classes of the buffer and of its allocator must tell.
std::string device_of(Memory& memory, Address buffer) {
  const std::int64_t word = memory.machine().pointer_size;
  Address object = buffer;
  for (int step = 0; step < 8; ++step) {
    const std::string name = mangled_class_name(memory, object).value_or("");
    const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
    if (has("CPUAllocator") || has("HostScalarTensorBuffer")) return "cpu";
    if (has("GPU")) return "gpu";
    // These hand out handles, or addresses on a device.
    if (has("Xla") || has("PjRt") || has("AsyncValue") || has("Pluggable")) return "device";
    if (has("TrackingAllocator")) {
      object = memory.read_pointer(object + word);
    } else if (has("9SubBufferI") || has("6BufferI")) {
      object = memory.read_pointer(object + (3 * word));
    } else {
      break;
    }
  }
  return "unknown";
}

// A tstring's first byte has its form in the low 2 bits, under its length.
Range tstring_at(Memory& memory, Address at) {
  if (memory.machine().byte_order != std::endian::little)
    throw Error(ErrorKind::Unsupported, "a big-endian tstring has a layout that we do not know",
                "look at a TensorProto made from it");
  const std::int64_t word = memory.machine().pointer_size;
  const auto length = [&](std::int64_t bytes) {
    return static_cast<std::int64_t>(memory.read_unsigned(at, bytes) >> 2);
  };
  switch (memory.read_unsigned(at, 1) & 3) {
    case 0:
      return {at + 1, length(1)};
    case 1:
      return {memory.read_pointer(at + (2 * word)), length(word)};
    case 2:
      return {at + static_cast<std::int64_t>(memory.read_unsigned(at + 4, 4)), length(4)};
    default:
      return {memory.read_pointer(at + word), length(word)};
  }
}

Address data_in(const Value& tensor, Address buffer) {
  Memory& memory = *tensor.program();
  const std::optional<Value> pointer = tensor.find_member("buf_");
  const std::optional<Value> data = pointer ? pointer->pointee().find_member("data_") : std::nullopt;
  const Hierarchy classes(tensor.scope(), buffer);
  // Freeing it overwrites its vtable pointer; but a build for a phone may have no RTTI in the first place.
  const bool is_live = classes.is_unknown() ? data && !memory.probe_ends({memory.read_pointer(buffer), 1})
                                            : classes.find("tensorflow::TensorBuffer").has_value();
  if (!is_live) throw invalid_object(tensor, "it does not point to a live TensorBuffer");
  return data ? data->pointer() : memory.read_pointer(buffer + (2 * memory.machine().pointer_size));
}

Reading read_tensor(const Value& object) {
  const std::shared_ptr<Memory>& memory = object.program();
  const Shape shape = shape_in(object);
  const tensorflow::DataType type = tensorflow::data_type(
      static_cast<std::int64_t>(object.home()->read_unsigned(object.address() + 13, 1)));
  const Address buffer = object.home()->read_pointer(object.address() + kShapeBytes);
  const Address data = buffer.is_null() ? buffer : data_in(object, buffer);
  const std::string device = buffer.is_null() ? "cpu" : device_of(*memory, buffer);

  return typed(type.dtype, type.unknown, shape, device, [=](const Dtype& dtype) -> Tensor {
    if (device != "cpu" && device != "unknown")
      require_gpu_access(object, device, "copy it to the host in the program");
    if (data.is_null() && !is_empty(shape))
      throw Error(ErrorKind::Undefined, "the tensor has no buffer",
                  "it is not allocated yet, or was moved from");
    if (!dtype.is_string())
      return checked_tensor(object, memory, data, {&dtype, std::nullopt}, shape,
                            packed_strides(shape, Order::C));
    constexpr std::int64_t kStringSize = 24;
    return {string_view_of(memory, shape, [=](std::int64_t number) {
      return tstring_at(*memory, data + checked_multiply(number, kStringSize));
    })};
  });
}

constexpr auto kTensorAdapters =
    std::to_array<Adapter>({{"tensorflow::Tensor", read_tensor, Adapter::Role::Library, 4}});

}  // namespace

std::span<const Adapter> tensorflow_adapters() { return kTensorAdapters; }

}  // namespace tensorloupe
