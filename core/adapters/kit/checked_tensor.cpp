#include "core/adapters/kit/checked_tensor.h"

#include <fmt/core.h>

#include "core/adapters/kit/structs.h"

#include <algorithm>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/library.h"
#include "core/format/resolved_tensor.h"
#include "core/target/device/device_access.h"
#include "core/tensor/packed.h"

namespace tensorloupe {

namespace {

bool is_cuda(std::string_view device) {
  return (device.starts_with("cuda") || device.starts_with("gpu")) && !device.ends_with("_host") &&
         !device.starts_with("cuda_managed");
}

bool is_gpu(std::string_view device) {
  const std::string_view kind = device.substr(0, device.find(':'));
  const auto is_its = [&](const DeviceRuntime* runtime) {
    return kind == runtime->name || kind == runtime->other_name;
  };
  return is_cuda(device) || std::ranges::any_of(from_libraries<&Library::device_runtimes>(), is_its);
}

}  // namespace

Error invalid_object(const Value& object, const std::string& contradiction) {
  return {ErrorKind::Uninitialized,
          fmt::format("not a valid {}: {}", template_name(object.info().name), contradiction),
          "it is not constructed yet, or destroyed, or overwritten"};
}

void require_engaged(const Value& optional, std::int64_t flag) {
  if (flag == 0)
    throw Error(ErrorKind::Empty, "the optional is empty", "stop after it has been set").knowing("None");
  if (flag != 1) throw invalid_object(optional, "it is neither empty nor set");
}

Reading read_flagged_optional(const Value& optional) {
  require_engaged(optional, optional.member("init_").integer());
  return optional.member("storage_").member("value_");
}

Error no_gradient() {
  return {ErrorKind::Usage, "it has no gradient that we can find",
          "--grad is for a tensor of a library with automatic differentiation"};
}

Error holds_no_data(const std::string& type_name, const std::string& way_out) {
  return {ErrorKind::NotATensor, template_name(type_name) + " holds no dense data of its own", way_out};
}

Error in_device_memory(const std::string& way_out) {
  return {ErrorKind::Unsupported, "it is in device memory, which this debugger cannot read", way_out};
}

void require_gpu_access(const Value& object, const std::string& device, const std::string& way_out) {
  if (!is_gpu(device)) throw in_device_memory(way_out);
  if (DeviceAccess::asked_through(*object.program())) return;
  if (!is_cuda(device) || !object.program()->reaches_gpu()) throw needs_copy(is_cuda(device));
}

std::shared_ptr<Memory> copied_memory(const Value& object, std::shared_ptr<DeviceBuffer> buffer) {
  const std::shared_ptr<DeviceAccess> devices = DeviceAccess::asked_through(*object.program());
  if (!devices) throw needs_copy(false);
  return devices->memory_of(std::move(buffer));
}

Tensor opened(Tensor tensor, OpenRequest& opening) {
  opening.is_on_gpu = tensor.is_on_gpu;
  tensor.view = tensor.view.opened(opening);
  if (opening.is_on_gpu && tensor.device == "cpu") tensor.device = opening.gpu_name;
  tensor.add_doubt(opening.doubt);
  return tensor;
}

Tensor with_doubt(Tensor tensor) {
  if (tensor.find_doubt) attempt([&] { tensor.add_doubt(tensor.find_doubt()); });
  return tensor;
}

Reading typed(const Dtype* dtype, const Error& unknown, const Shape& shape, const std::string& device,
              const std::function<Tensor(const Dtype&)>& build) {
  const auto described = [=](const Dtype& chosen) {
    try {
      Tensor tensor = build(chosen);
      tensor.device = device;
      tensor.is_on_gpu = is_gpu(device);
      return tensor;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Uninitialized) throw;
      throw error.knowing(signature(chosen.name, shape) + " " + device);
    }
  };
  if (dtype != nullptr) return described(*dtype);
  return Untyped{unknown.knowing(signature("?", shape) + " " + device), described};
}

bool is_empty(const Shape& shape) { return std::ranges::count(shape, 0) != 0; }

std::int64_t element_count(const Value& object, const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t length : shape) {
    if (length < 0 || __builtin_mul_overflow(count, std::max<std::int64_t>(length, 1), &count))
      throw invalid_object(object, "its shape would be " + list_text(shape));
  }
  return is_empty(shape) ? 0 : count;
}

void require_within(Range storage, const TensorView& view) {
  if (storage.size >= 0 && storage.contains(stored_extent(view))) return;
  throw Error(ErrorKind::Freed,
              fmt::format("the tensor's storage is too small for it, with {} bytes", storage.size),
              "check its shape and its dtype, and that it was not freed or shrunk");
}

Tensor dense_tensor(const Value& object, Range storage, const Dtype& dtype, const Shape& shape) {
  Tensor tensor = checked_tensor(object, object.program(), storage.begin, {&dtype, std::nullopt}, shape,
                                 packed_strides(shape, Order::C));
  require_within(storage, tensor.view);
  return tensor;
}

Tensor checked_tensor(const Value& object, const std::shared_ptr<Memory>& memory, Address data,
                      const ElementType& element, const Shape& shape, const Shape& element_strides) {
  const auto view = [&]() -> TensorView {
    try {
      return {memory, data, *element.dtype, strided_axes(shape, element_strides, element.dtype->byte_size)};
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Null) throw;
      throw invalid_object(object, "its shape would be " + list_text(shape));
    }
  }();
  // A stray pointer read as a length passes every other check if another length happens to be 0.
  constexpr std::int64_t kLongestEmptyAxis = std::int64_t{1} << 40;
  if (view.element_count() == 0 && std::ranges::max(shape) > kLongestEmptyAxis) {
    throw invalid_object(object, "its shape would be " + list_text(shape));
  }
  return {view, element.doubt};
}

Tensor pointed_tensor(const Value& object, const Value& pointer, const Shape& shape,
                      const Shape& element_strides) {
  return tensor_of_items(object, {pointer.type()->target(), object.scope(), pointer.pointer()}, shape,
                         element_strides);
}

}  // namespace tensorloupe
