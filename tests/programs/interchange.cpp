// DLPack, and ONNX's TensorProto.
#include <dlpack/dlpack.h>
#include <onnx/onnx_pb.h>

#include "oracle.h"

onnx::TensorProto message_of(onnx::TensorProto::DataType type, const Index& shape) {
  onnx::TensorProto message;
  message.set_data_type(type);
  for (const long length : shape) message.add_dims(length);
  return message;
}

int main() {
  std::vector<float> data = samples(24);
  std::int64_t shape[] = {2, 3};
  std::int64_t strides[] = {1, 4};
  DLTensor compact{data.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 8};
  DLTensor lanes{data.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 2}, shape, strides, 0};
  DLTensor on_gpu{data.data(), {kDLCUDA, 1}, 2, {kDLFloat, 32, 1}, shape, nullptr, 0};
  DLTensor unified{data.data(), {kDLCUDAManaged, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 0};
  DLManagedTensor managed{{data.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, strides, 4}};
  DLManagedTensorVersioned versioned{{1, 0}, nullptr, nullptr, 0, compact};
  DLManagedTensorVersioned future{{2, 0}, nullptr, nullptr, 0, compact};
  const DLTensor* pointer = &compact;
  for (const char* name : {"compact", "versioned", "pointer"})
    expect_items(name, "float32", {2, 3}, &data[2]);
  expect("managed", "float32", {2, 3}, [&](const Index& at) { return data[1 + at[0] + (4 * at[1])]; });
  expect("lanes", "float32", {2, 3, 2},
         [&](const Index& at) { return data[(2 * (at[0] + 4 * at[1])) + at[2]]; });

  onnx::TensorProto raw = message_of(onnx::TensorProto::FLOAT, {2, 3, 4});
  raw.set_raw_data(data.data(), 24 * sizeof(float));
  raw.set_name("conv.weight");
  onnx::TensorProto floats = message_of(onnx::TensorProto::COMPLEX64, {3});
  onnx::TensorProto bytes = message_of(onnx::TensorProto::INT8, {2, 3});
  onnx::TensorProto words = message_of(onnx::TensorProto::UINT32, {6});
  onnx::TensorProto strings = message_of(onnx::TensorProto::STRING, {6});
  onnx::TensorProto unfilled = message_of(onnx::TensorProto::INT64, {7});
  for (int i = 0; i < 6; ++i) {
    floats.add_float_data(data[i]);
    bytes.add_int32_data(i - 3);
    words.add_uint64_data(4000000000 + i);
    strings.add_string_data(std::string(i, 'a'));
    unfilled.add_int64_data(i);
  }
  expect_bytes("raw", "float32", {2, 3, 4}, raw.raw_data().data(), raw.raw_data().size());
  expect_bytes("floats", "complex64", {3}, floats.float_data().data(), 6 * sizeof(float));
  expect("bytes", "int8", {2, 3},
         [&](const Index& at) { return static_cast<std::int8_t>(bytes.int32_data((3 * at[0]) + at[1])); });
  expect("words", "uint32", {6},
         [&](const Index& at) { return static_cast<std::uint32_t>(words.uint64_data(at[0])); });

  keep(unified, compact, lanes, on_gpu, managed, versioned, future, pointer);
  stop_here("main");
  keep(unified, compact, lanes, on_gpu, managed, versioned, future, pointer);
}
