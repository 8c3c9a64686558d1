// ONNX Runtime, whose types are opaque. docs/types.md lists the versions checked. In 64-bit words:
//
//   Ort::Value    0 a pointer to an OrtValue
//   OrtValue      0 a shared_ptr to what it holds; 2 its type
//   Tensor        0 the data; 3 the rank; 4 the lengths; 11 the element type; 12 its allocator's name;
//                 the byte offset at 15, or at 19 where that name is a std::string
//   element type  2 the size of an element; 3 its ONNX code
#include <fmt/core.h>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"
#include "core/base/text.h"
#include "core/libraries/onnx/codes.h"
#include "core/libraries/onnxruntime/library.h"
#include "core/tensor/packed.h"
#include "core/tensor/strings.h"

namespace tensorloupe {
namespace {

Error unknown_release() {
  return {ErrorKind::Unsupported,
          "it fits no known layout: it is damaged, or from an ONNX Runtime that we do not know",
          "give the result of GetTensorMutableData() with --shape and --dtype"};
}

Reading read_value(const Value& object) {
  const std::shared_ptr<Memory>& memory = object.program();
  if (memory->machine().pointer_size != kWord) throw unknown_release();
  const Address tensor = object.home()->read_pointer(object.address());
  if (tensor.is_null())
    throw Error(ErrorKind::Undefined, "the value holds nothing", "stop after it has been set");
  const std::string kind =
      mangled_class_name(*memory, object.home()->read_pointer(object.address() + (2 * kWord))).value_or("");
  if (!kind.starts_with("N11onnxruntime")) throw invalid_object(object, "it has no type");
  if (!kind.starts_with("N11onnxruntime14TensorTypeBase") && !kind.starts_with("N11onnxruntime10TensorTypeI"))
    throw Error(ErrorKind::Unsupported, "it holds a sparse tensor, a sequence or a map",
                "look at the result of GetValue() in the program");

  const auto word = [&](std::int64_t number) {
    return memory->read_signed(tensor + (number * kWord), kWord);
  };
  const auto pointer = [&](std::int64_t number) { return memory->read_pointer(tensor + (number * kWord)); };
  const Address element = pointer(11);
  if (!mangled_class_name(*memory, element).value_or("").starts_with("N11onnxruntime17PrimitiveDataTypeI"))
    throw unknown_release();
  const Shape shape = read_shape(*memory, pointer(4), checked_rank(object, word(3)), kWord);
  const std::int64_t size = memory->read_signed(element + (2 * kWord), kWord);
  const std::int64_t code = memory->read_signed(element + (3 * kWord), 4);

  const std::string allocator = memory->read_text(pointer(12), 64);
  const bool has_string =
      word(13) == std::ssize(allocator) && (allocator.size() > 15 || pointer(12) == tensor + (14 * kWord));
  if (word(has_string ? 19 : 15) != 0) throw unknown_release();
  const std::string device = lowercase(allocator);
  const bool is_on_host = device.starts_with("cpu") || device.ends_with("pinned");

  const Dtype* const known = code == kOnnxString ? &string_dtype() : dtype_for(onnx_codes(), code);
  return typed(known, unknown_dtype(fmt::format("element type {}", code)), shape,
               is_on_host ? "cpu" : printable(device), [=, data = pointer(0)](const Dtype& dtype) -> Tensor {
                 if (!is_on_host) require_gpu_access(object, device, "copy it to the host in the program");
                 element_count(object, shape);
                 if (dtype.is_string())
                   return {string_view_of(memory, shape, [=](std::int64_t number) {
                     return std_string_at(*memory, data + (number * size));
                   })};
                 if (size != dtype.byte_size) throw unknown_release();
                 return {stored_view(memory, data, dtype, packed_axes(shape, size, Order::C))};
               });
}

Reading read_wrapper(const Value& object) {
  return object.part(pointer_type(declared_type("OrtValue"), object.program()->machine()), 0);
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"OrtValue", read_value, Adapter::Role::Library, 3},
    {"Ort::Value", read_wrapper, Adapter::Role::Library, 1},
    {"Ort::detail::ValueImpl", read_wrapper, Adapter::Role::Library, 1},
    {"Ort::detail::ConstValueImpl", read_wrapper, Adapter::Role::Library, 1},
});

}  // namespace

std::span<const Adapter> onnxruntime_adapters() { return kAdapters; }

}  // namespace tensorloupe
