// TVM's tensors: owned, as strided views, and borrowed.
#include <tvm/ffi/container/tensor.h>

#include "../oracle.h"

using tvm::ffi::Tensor;

struct OnHeap {
  static void AllocData(DLTensor* tensor) { tensor->data = std::calloc(tvm::ffi::GetDataSize(*tensor), 1); }
  static void FreeData(DLTensor* tensor) { std::free(tensor->data); }
};

template <class T>
void expect_tensor(const char* name, const char* dtype, const Tensor& tensor) {
  expect(name, dtype, Index(tensor.shape().begin(), tensor.shape().end()), [&](const Index& at) {
    const T* element = static_cast<const T*>(tensor.data_ptr());
    for (int axis = 0; axis < tensor.ndim(); ++axis) element += at[axis] * tensor.stride(axis);
    return *element;
  });
}

template <class T>
Tensor filled(const char* name, const char* dtype, DLDataTypeCode code, const tvm::ffi::Shape& shape) {
  const DLDataType type{static_cast<std::uint8_t>(code), 8 * sizeof(T), 1};
  Tensor tensor = Tensor::FromNDAlloc(OnHeap(), shape, type, {kDLCPU, 0});
  for (long i = 0; i < tensor.numel(); ++i) static_cast<T*>(tensor.data_ptr())[i] = static_cast<T>(sample(i));
  expect_tensor<T>(name, dtype, tensor);
  return tensor;
}

int main() {
  const Tensor plain = filled<float>("plain", "float32", kDLFloat, {2, 3, 4});
  const Tensor shorts = filled<short>("shorts", "int16", kDLInt, {5});
  const Tensor scalar = filled<double>("scalar", "float64", kDLFloat, {});
  const Tensor strided = plain.as_strided(tvm::ffi::Shape{3, 2}, tvm::ffi::Shape{1, 8}, 5);
  const tvm::ffi::TensorView view = strided;
  const Tensor on_gpu = Tensor::FromNDAlloc(OnHeap(), tvm::ffi::Shape{2}, plain.dtype(), {kDLCUDA, 0});
  const Tensor unset;
  expect_tensor<float>("strided", "float32", strided);
  expect_tensor<float>("view", "float32", strided);
  keep(plain, shorts, scalar, strided, view, on_gpu, unset);
  stop_here("main");
  keep(plain, shorts, scalar, strided, view, on_gpu, unset);
}
