// ExecuTorch's portable tensor. docs/types.md lists the versions checked. In a build with USE_ATEN_LIB, the
// same aliases name at::Tensor, which has its own adapter.
//
//   Tensor      impl_
//   TensorImpl  sizes_, dim_, numel_, type_, data_; strides_ and dim_order_, either of which may be null;
//               device_ in new releases, and storage_offset_ in very old ones
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/libraries/executorch/library.h"

namespace tensorloupe {
namespace {

// clang describes a TensorImpl only in the library, which is shipped without debug info. Its layout has been
// the same since 0.2, but for the device, which took the place of padding.
Value described(const Value& object) {
  if (Value impl = object.defined(); !is_only_declared(impl)) return impl;
  const Machine& machine = object.program()->machine();
  const std::int64_t word = machine.pointer_size;
  const TypePtr byte = integer_type(1);
  const TypePtr to_bytes = pointer_type(byte, machine);
  const TypePtr to_lengths = pointer_type(integer_type(4), machine);
  const std::vector<Member> members{
      {"sizes_", 0, to_lengths},
      {"dim_order_", word, to_bytes},
      {"strides_", 2 * word, to_lengths},
      {"data_", 3 * word, to_bytes},
      {"dim_", 4 * word, integer_type(word)},
      {"numel_", 5 * word, integer_type(word)},
      {"type_", 7 * word, byte},
      {"shape_dynamism_", (7 * word) + 1, byte},
      {"device or padding", (7 * word) + 2, byte},
  };
  return object.part(record_type(object.info().name, 8 * word, members), 0);
}

// `dim_order_` lists the axes from the outermost in memory to the innermost.
Shape strides_in_order(const Value& impl, const Shape& shape) {
  Shape order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (const Value given = impl.member("dim_order_"); !given.pointer().is_null()) {
    const Shape listed = read_shape(impl, given, std::ssize(shape));
    if (!std::ranges::is_permutation(listed, order))
      throw invalid_object(impl, "its dim order would be " + list_text(listed));
    order = listed;
  }
  const Shape in_memory = mapped(order, [&](std::int64_t axis) { return shape[axis]; });
  const Shape packed = packed_strides(in_memory, Order::C);
  Shape strides(shape.size());
  for (std::size_t i = 0; i < order.size(); ++i) strides[order[i]] = packed[i];
  return strides;
}

// A resize rewrites the strides only if there is a dim order too.
void check_strides_are_fresh(const Value& impl, const TensorView& view) {
  const std::optional<Value> dynamism = impl.find_member("shape_dynamism_");
  if (view.is_dense() || !impl.member("dim_order_").pointer().is_null() || !dynamism ||
      dynamism->integer() == 0)
    return;
  throw Error(ErrorKind::Unsupported, "its strides leave gaps, and may date from before a resize",
              "give its data_ with --shape, --dtype and --strides");
}

std::string device_of(const Value& impl) {
  if (const auto doubtful = impl.find_member("device or padding"))
    return doubtful->integer() == 1 ? "unknown" : "cpu";
  const std::optional<Value> device = impl.find_member("device_");
  const std::int64_t type = device ? device->member("type_").integer() : 0;
  if (!device || type == 0) return "cpu";
  const std::int64_t index = device->member("index_").integer();
  return (type == 1 ? "cuda" : fmt::format("device{}", type)) + (index < 0 ? "" : fmt::format(":{}", index));
}

Reading read_impl(const Value& object) {
  const Value impl = described(object);
  const Shape shape = read_shape(impl, impl.member("sizes_"), impl.member("dim_").integer());
  if (element_count(impl, shape) != impl.member("numel_").integer())
    throw invalid_object(impl, "its sizes and its element count disagree");
  const Value given = impl.member("strides_");
  const Shape strides =
      given.pointer().is_null() ? strides_in_order(impl, shape) : read_shape(impl, given, std::ssize(shape));

  // `Undefined` follows the last type, so in an old release it has the code of a newer type.
  const Value type = impl.member("type_");
  const std::int64_t code = type.integer();
  const std::string name = type.type()->enumerator_name(code).value_or("");
  const bool is_type = name != "Undefined" && name != "NumOptions" && code < 30;
  const std::string device = device_of(impl);
  const auto build = [=](const Dtype& dtype) {
    if (device != "cpu" && device != "unknown")
      require_gpu_access(impl, device, "copy it to the host in the program");
    const Address data = impl.member("data_").pointer();
    if (data.is_null() && !is_empty(shape))
      throw Error(ErrorKind::Null, "the tensor has no data", "stop after its data pointer has been set");
    const std::optional<Value> offset = impl.find_member("storage_offset_");
    Tensor tensor = checked_tensor(impl, impl.program(),
                                   data + (offset ? checked_multiply(offset->integer(), dtype.byte_size) : 0),
                                   {&dtype, std::nullopt}, shape, strides);
    check_strides_are_fresh(impl, tensor.view);
    tensor.annotations.details_of_whole = ExecutorchLogging::InMemoryOrder;
    return tensor;
  };
  return typed(is_type ? dtype_of_scalar_type(code) : nullptr,
               unknown_dtype(fmt::format("scalar type {}{}", code, name.empty() ? "" : " (" + name + ")")),
               shape, device, build);
}

Reading read_tensor(const Value& object) {
  const Value impl = is_only_declared(object)
                         ? object.part(pointer_type(declared_type(template_name(object.info().name) + "Impl"),
                                                    object.program()->machine()),
                                       0)
                         : object.member("impl_");
  if (impl.pointer().is_null())
    throw Error(ErrorKind::Undefined, "the tensor has no TensorImpl", "stop after it has been set");
  return impl.pointee();
}

// For a short while, TensorPtr was a class and not a standard smart pointer.
Reading read_tensor_ptr(const Value& pointer) { return pointer.member("tensor_"); }

Reading read_result(const Value& result) {
  const std::int64_t has_value = result.member("hasValue_").integer();
  if (has_value == 1) return result.member("value_");
  if (has_value != 0) throw invalid_object(result, "it holds neither a value nor an error");
  throw Error(ErrorKind::Null, fmt::format("the Result holds error {:#x}", result.member("error_").integer()),
              "stop where the call has succeeded");
}

using Role = Adapter::Role;
constexpr auto kTensorAdapters = std::to_array<Adapter>({
    {"executorch::runtime::etensor::Tensor", read_tensor, Role::Library, 1},
    {"executorch::runtime::etensor::TensorImpl", read_impl},
    {"executorch::runtime::etensor::optional", read_flagged_optional, Role::Wrapper},
    {"executorch::runtime::Result", read_result, Role::Wrapper},
    {"executorch::runtime::ArrayRef", read_array_ref, Role::Quiet},
    {"executorch::runtime::Span", read_array_ref, Role::Quiet},
    {"executorch::extension::TensorPtr", read_tensor_ptr},
    {"torch::executor::Tensor", read_tensor, Role::Library, 1},
    {"torch::executor::TensorImpl", read_impl},
    {"torch::executor::optional", read_flagged_optional, Role::Wrapper},
    {"torch::executor::Result", read_result, Role::Wrapper},
    {"torch::executor::ArrayRef", read_array_ref, Role::Quiet},
    {"torch::executor::Span", read_array_ref, Role::Quiet},
});

}  // namespace

std::span<const Adapter> executorch_tensor_adapters() { return kTensorAdapters; }

}  // namespace tensorloupe
