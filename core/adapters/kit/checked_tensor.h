#pragma once

#include "core/adapters/adapter.h"
#include "core/dtype/codes.h"

// How an adapter makes a checked tensor, or says why there is none.
namespace tensorloupe {

// For an object whose members contradict each other: "not a valid std::vector: it ends before it starts".
Error invalid_object(const Value& object, const std::string& contradiction);

// For an optional with the flag init_ and the union storage_, as in old libtorch and ExecuTorch.
Reading read_flagged_optional(const Value& optional);

// Throws unless an optional's flag says that it holds a value.
void require_engaged(const Value& optional, std::int64_t flag);

// For an expression template, or anything else that is not dense data in memory.
Error holds_no_data(const std::string& type_name, const std::string& way_out);

Error no_gradient();
Error in_device_memory(const std::string& way_out);

// For data that is not in host memory. Throws unless `device` is a GPU whose memory has addresses in the
// process, and the debugger can read that or the user has asked for a copy. `way_out` is for other devices.
void require_gpu_access(const Value& object, const std::string& device, const std::string& way_out);

// The bytes of a buffer that its library copies. Throws unless the user has asked for a copy.
class DeviceBuffer;
std::shared_ptr<Memory> copied_memory(const Value& object, std::shared_ptr<DeviceBuffer> buffer);

// What `build` makes of `dtype`; or if that is null, an Untyped with the reason `unknown`. The tensor gets
// `device`, and an error gets the dtype, the shape and the device.
Reading typed(const Dtype* dtype, const Error& unknown, const Shape& shape, const std::string& device,
              const std::function<Tensor(const Dtype&)>& build);

// With its view opened, and with what that shows of its device and its source.
Tensor opened(Tensor tensor, OpenRequest& opening);

// With the result of its `find_doubt`.
Tensor with_doubt(Tensor tensor);

bool is_empty(const Shape& shape);

// Throws for a shape that no real `object` can have.
std::int64_t element_count(const Value& object, const Shape& shape);

// Throws if the view reaches out of `storage`.
void require_within(Range storage, const TensorView& view);

// The tensor in C order at the start of `storage`, in the program's memory.
Tensor dense_tensor(const Value& object, Range storage, const Dtype& dtype, const Shape& shape);

// The tensor that `object` describes, whose element [0, ...] is at `data`. A shape that no real object can
// have is reported as an invalid object.
Tensor checked_tensor(const Value& object, const std::shared_ptr<Memory>& memory, Address data,
                      const ElementType& element, const Shape& shape, const Shape& element_strides);

// The same for what a typed pointer points to.
Tensor pointed_tensor(const Value& object, const Value& pointer, const Shape& shape,
                      const Shape& element_strides);

}  // namespace tensorloupe
