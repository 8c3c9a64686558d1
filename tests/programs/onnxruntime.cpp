// Ort::Value, linked against ONNX Runtime as it is shipped.
#include <onnxruntime_cxx_api.h>

#include "oracle.h"

template <class T>
void expect_value(const char* name, const char* dtype, Ort::Value& value) {
  expect_items(name, dtype, value.GetTensorTypeAndShapeInfo().GetShape(), value.GetTensorMutableData<T>());
}

int main() {
  std::vector<float> data = samples(24);
  const std::int64_t shape[] = {2, 1, 3, 1, 2, 1, 2};
  const Ort::MemoryInfo host = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const Ort::AllocatorWithDefaultOptions allocator;
  Ort::Value borrowed = Ort::Value::CreateTensor<float>(host, data.data(), 24, shape, 7);
  Ort::Value halves =
      Ort::Value::CreateTensor(host, data.data(), 96, shape, 3, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16);
  std::vector<Ort::Value> outputs;
  outputs.push_back(Ort::Value::CreateTensor<std::int64_t>(allocator, shape, 0));
  *outputs[0].GetTensorMutableData<std::int64_t>() = -7;
  Ort::Value strings = Ort::Value::CreateTensor(allocator, shape, 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  const char* const texts[] = {"a", "a text that is too long to be inline"};
  strings.FillStringTensor(texts, 2);
  const Ort::Value on_gpu = Ort::Value::CreateTensor<float>(
      Ort::MemoryInfo("Cuda", OrtDeviceAllocator, 0, OrtMemTypeDefault), data.data(), 24, shape, 3);
  const Ort::Value none{nullptr};
  const OrtValue* handle = borrowed;
  const Ort::ConstValue view = borrowed.GetConst();
  for (const char* name : {"borrowed", "handle", "view"}) expect_value<float>(name, "float32", borrowed);
  expect_value<std::uint16_t>("halves", "bfloat16", halves);
  expect_value<std::int64_t>("outputs[0]", "int64", outputs[0]);
  keep(borrowed, halves, outputs, strings, on_gpu, none, handle, view);
  stop_here("main");
  keep(borrowed, halves, outputs, strings, on_gpu, none, handle, view);
}
