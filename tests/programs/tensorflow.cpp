// tensorflow::Tensor and TensorProto from TensorFlow as shipped. Its own FromProto says what a message holds.
#include "oracle.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/framework/tensor.pb.h"

using tensorflow::Tensor;
using tensorflow::TensorProto;

// Hands out host memory. Only the name of a class can tell what an allocator is for.
struct HostAllocator : tensorflow::Allocator {
  std::string Name() override { return "host"; }
  void* AllocateRaw(std::size_t alignment, std::size_t size) override {
    return std::aligned_alloc(alignment, size + alignment - (size % alignment));
  }
  void DeallocateRaw(void* data) override { std::free(data); }
};
struct GPUTestAllocator : HostAllocator {};

Tensor filled(Tensor tensor) {
  const std::size_t size = tensor.TotalBytes();
  const int highest = tensor.dtype() == tensorflow::DT_BOOL ? 2 : 251;
  for (std::size_t i = 0; i < size; ++i)
    static_cast<unsigned char*>(tensor.data())[i] = (i * 37 + 5) % highest;
  return tensor;
}

void expect_tensor(const std::string& expression, const std::string& dtype, const Tensor& tensor) {
  const auto dims = tensor.shape().dim_sizes();
  expect_bytes(expression, dtype, {dims.begin(), dims.end()}, tensor.tensor_data().data(),
               tensor.tensor_data().size());
}

// Leaves `count` items in whichever list the message uses.
void shorten(TensorProto& proto, int count) {
  const auto cut = [](auto* list, int length) { list->Truncate(std::min(length, list->size())); };
  cut(proto.mutable_float_val(), count);
  cut(proto.mutable_double_val(), count);
  cut(proto.mutable_int_val(), count);
  cut(proto.mutable_int64_val(), count);
  cut(proto.mutable_bool_val(), count);
  cut(proto.mutable_half_val(), count);
  cut(proto.mutable_uint32_val(), count);
  cut(proto.mutable_uint64_val(), count);
  cut(proto.mutable_scomplex_val(), 2 * count);
  cut(proto.mutable_dcomplex_val(), 2 * count);
  proto.set_float8_val(proto.float8_val().substr(0, count));
}

int main() {
  const std::vector<std::pair<int, std::string>> dtypes{{1, "float32"},
                                                        {2, "float64"},
                                                        {3, "int32"},
                                                        {4, "uint8"},
                                                        {5, "int16"},
                                                        {6, "int8"},
                                                        {8, "complex64"},
                                                        {9, "int64"},
                                                        {10, "bool"},
                                                        {11, "int8"},
                                                        {12, "uint8"},
                                                        {13, "int32"},
                                                        {14, "bfloat16"},
                                                        {15, "int16"},
                                                        {16, "uint16"},
                                                        {17, "uint16"},
                                                        {18, "complex128"},
                                                        {19, "float16"},
                                                        {22, "uint32"},
                                                        {23, "uint64"},
                                                        {24, "float8_e5m2"},
                                                        {25, "float8_e4m3fn"},
                                                        {26, "float8_e4m3fnuz"},
                                                        {27, "float8_e4m3b11fnuz"},
                                                        {28, "float8_e5m2fnuz"},
                                                        {29, "int4"},
                                                        {30, "uint4"}};
  std::vector<Tensor> tensors;
  std::vector<TensorProto*> protos;
  for (const auto& [code, name] : dtypes) {
    if (!tensorflow::DataType_IsValid(code)) continue;
    const Tensor tensor = filled(Tensor(static_cast<tensorflow::DataType>(code), {2, 3}));
    expect_tensor("tensors[" + std::to_string(tensors.size()) + "]", name, tensor);
    tensors.push_back(tensor);
    for (const int count : {-1, 0, 1, 4, 6}) {
      auto* const proto = new TensorProto;
      if (count < 0) {
        tensor.AsProtoTensorContent(proto);
      } else {
        tensor.AsProtoField(proto);
        shorten(*proto, count);
      }
      Tensor parsed;
      if (!parsed.FromProto(*proto)) return 1;
      expect_tensor("protos[" + std::to_string(protos.size()) + "]", name, parsed);
      protos.push_back(proto);
    }
  }

  const Tensor whole = filled(Tensor(tensorflow::DT_INT16, {4, 5}));
  const Tensor slice = whole.Slice(1, 3);
  const Tensor wide = filled(Tensor(tensorflow::DT_UINT8, {1, 70000}));
  const Tensor deep = filled(Tensor(tensorflow::DT_INT16, {2, 1, 2, 1, 2, 1, 3}));
  const Tensor inlined = filled(Tensor(tensorflow::DT_UINT8, {1, 1, 1, 70000}));
  const Tensor scalar(2.5F);
  const Tensor blank;
  expect_tensor("slice", "int16", slice);
  expect_tensor("wide", "uint8", wide);
  expect_tensor("deep", "int16", deep);
  expect_tensor("inlined", "uint8", inlined);
  expect_tensor("scalar", "float32", scalar);
  expect_tensor("blank", "float32", blank);

  Tensor strings(tensorflow::DT_STRING, {3});
  strings.vec<tensorflow::tstring>()(0) = "small";
  strings.vec<tensorflow::tstring>()(1) = std::string(200, 'L');
  strings.vec<tensorflow::tstring>()(2).assign_as_view("a view");
  TensorProto string_list;
  TensorProto string_content;
  strings.AsProtoField(&string_list);
  strings.AsProtoTensorContent(&string_content);

  HostAllocator host;
  GPUTestAllocator gpu;
  const Tensor custom = filled(Tensor(&host, tensorflow::DT_UINT8, {2}));
  const Tensor on_gpu = Tensor(&gpu, tensorflow::DT_FLOAT, {4, 3}).Slice(1, 3);
  const Tensor variant(tensorflow::DT_VARIANT, {1});
  alignas(Tensor) unsigned char bytes[sizeof(Tensor)];
  const Tensor* const destroyed = new (bytes) Tensor(tensorflow::DT_FLOAT, {2});
  destroyed->~Tensor();
  stop_here("main");
}
