// at::Tensor, linked against libtorch as it is shipped.
#include <ATen/ATen.h>
#include <ATen/core/ivalue.h>

#include <cstring>
#include <optional>

#include "oracle.h"

template <class T>
void expect_as(const char* expression, const char* dtype, const at::Tensor& tensor) {
  expect(expression, dtype, tensor.sizes().vec(), [&](const Index& index) {
    at::Tensor element = tensor;
    for (const long i : index) element = element.select(0, i);
    return element.item<T>();
  });
}

#define EXPECT(tensor, T, dtype) expect_as<T>(#tensor, dtype, tensor)

at::Tensor made_for_inference(const at::Tensor& values) {
  const c10::InferenceMode mode;
  return values + 1;
}

// What ExecuTorch's EValue is in a build with USE_ATEN_LIB.
namespace executorch::runtime {
struct EValue {
  struct {
    at::Tensor as_tensor;
  } payload;
  unsigned tag = 1;
};
}  // namespace executorch::runtime

// What the Rust crate tch has.
namespace tch::wrappers::tensor {
struct Tensor {
  const void* c_tensor;
};
}  // namespace tch::wrappers::tensor

int main() {
  const at::Tensor t = (at::arange(24) * 37 % 101).to(at::kFloat).div(4).sub(9).reshape({2, 3, 4});
  const at::Tensor permuted = t.permute({2, 0, 1});
  const at::Tensor offset = t.select(0, 1).slice(1, 1, 4, 2);
  const at::Tensor shifted = t.flatten().slice(0, 1);  // Under a newer layout, this offset is a count of 1.
  const at::Tensor broadcast = t.select(0, 0).select(0, 1).expand({3, 2, 4});
  const at::Tensor windows = t.flatten().unfold(0, 5, 2);
  const at::Tensor rank0 = t.sum();
  const at::Tensor rank5 = t.reshape({2, 1, 3, 2, 2}).transpose(0, 4);
  const at::Tensor rank7 = t.reshape({2, 1, 3, 1, 2, 2, 1}).transpose(2, 5);
  const at::Tensor empty = at::zeros({2, 0, 3});
  const at::Tensor inference = made_for_inference(t);
  const at::Tensor parameter = t.clone().set_requires_grad(true);
  float borrowed[6] = {1, 2, 3, 4, 5, 6};
  const at::Tensor blob = at::from_blob(borrowed, {3, 2});
  EXPECT(t, float, "float32");
  EXPECT(permuted, float, "float32");
  EXPECT(offset, float, "float32");
  EXPECT(shifted, float, "float32");
  EXPECT(broadcast, float, "float32");
  EXPECT(windows, float, "float32");
  EXPECT(rank0, float, "float32");
  EXPECT(rank5, float, "float32");
  EXPECT(rank7, float, "float32");
  EXPECT(empty, float, "float32");
  EXPECT(inference, float, "float32");
  EXPECT(parameter, float, "float32");
  EXPECT(blob, float, "float32");

  const at::Tensor truths = t > 0;
  const at::Tensor u8 = t.abs().to(at::kByte);
  const at::Tensor i8 = t.to(at::kChar);
  const at::Tensor i16 = t.to(at::kShort);
  const at::Tensor i32 = t.to(at::kInt);
  const at::Tensor i64 = t.to(at::kLong) + (1L << 60);
  const at::Tensor f16 = (t * 5000).to(at::kHalf);
  const at::Tensor bf16 = (t / 3).to(at::kBFloat16);
  const at::Tensor f64 = t.to(at::kDouble).log();
  const at::Tensor c64 = at::complex(t, t * 2 + 1);
  const at::Tensor c128 = c64.to(at::kComplexDouble);
  EXPECT(truths, bool, "bool");
  EXPECT(u8, std::uint8_t, "uint8");
  EXPECT(i8, std::int8_t, "int8");
  EXPECT(i16, std::int16_t, "int16");
  EXPECT(i32, std::int32_t, "int32");
  EXPECT(i64, std::int64_t, "int64");
  EXPECT(f16, c10::Half, "float16");
  EXPECT(bf16, c10::BFloat16, "bfloat16");
  EXPECT(f64, double, "float64");
  EXPECT(c64, c10::complex<float>, "complex64");
  EXPECT(c128, c10::complex<double>, "complex128");

  const std::vector<at::Tensor> v{t, offset, f16};
  const at::Tensor pair[2] = {t, permuted};
  const c10::optional<at::Tensor> maybe = offset;
  const at::Tensor& reference = offset;
  const at::TensorBase& base = offset;
  const at::Tensor* pointer = &offset;
  const c10::Half* half_data = f16.data_ptr<c10::Half>();
  const c10::BFloat16* brain_data = bf16.data_ptr<c10::BFloat16>();
  const c10::complex<float>* complex_data = c64.data_ptr<c10::complex<float>>();
  const int i = 1;
  EXPECT(v[i], float, "float32");
  EXPECT(pair[1], float, "float32");
  expect_as<float>("v[i][0, :]", "float32", v[i][0]);
  expect_as<float>("*pointer[1, :]", "float32", offset[1]);
  for (const char* name : {"maybe", "reference", "base", "pointer"})
    expect_as<float>(name, "float32", offset);
  expect_as<c10::Half>("half_data --shape 2,3,4", "float16", f16);
  expect_as<c10::complex<float>>("complex_data[:24]", "complex64", c64.flatten());
  expect_as<c10::BFloat16>("brain_data[:24]", "bfloat16", bf16.flatten());

  const executorch::runtime::EValue evalue{{permuted}};
  expect_as<float>("evalue", "float32", permuted);
#if __has_include(<c10/util/Float4_e2m1fn_x2.h>)
  const at::Tensor f8 = at::tensor({1.5, -448.0}).to(at::kFloat8_e4m3fn);
  const at::Tensor f4 = at::tensor({0x21, 0xf7}).to(at::kByte).view(at::kFloat4_e2m1fn_x2);
  const auto* const f8_data = static_cast<const c10::Float8_e4m3fn*>(f8.data_ptr());
#endif

  const at::Tensor undefined;
  const at::Tensor conjugate = c64.conj();
  const at::Tensor negative = at::imag(conjugate);
  const at::Tensor sparse = t.to_sparse();
  const at::Tensor nested = at::_nested_tensor_from_tensor_list({t[0], t[1].slice(0, 1)});
  const at::Tensor quantized = at::quantize_per_tensor(t, 0.25, 3, at::kQInt8);
  const at::Tensor per_channel =
      at::quantize_per_channel(t, at::tensor({0.25, 0.5, 2.0}), at::tensor({40L, 20L, 5L}), 1, at::kQUInt8);
  const at::Tensor quantized_part = quantized.select(2, 1);
  expect_as<c10::complex<float>>("conjugate", "complex64", conjugate.resolve_conj());
  expect_as<float>("negative", "float32", negative.resolve_neg());
  expect_as<float>("quantized", "float32", quantized.dequantize());
  expect_as<float>("quantized_part", "float32", quantized.dequantize().select(2, 1));
  expect_as<float>("per_channel", "float32", per_channel.dequantize());

  const at::Tensor squares = parameter * parameter;
  squares.sum().backward();
  expect_as<float>("parameter --grad", "float32", parameter.grad());

  const c10::TensorImpl* impl = offset.unsafeGetTensorImpl();
  const c10::IValue boxed = offset;
  const c10::IValue number = 2.5;
  const c10::IValue nothing;
  const at::TensorList list = v;
  const auto accessor = offset.accessor<float, 2>();
  const tch::wrappers::tensor::Tensor from_rust{&offset};
  for (const char* name : {"impl", "boxed", "list[1]", "accessor", "from_rust", "pointer --as at::Tensor"})
    expect_as<float>(name, "float32", offset);

  // The policy that symbolic sizes also set.
  const at::Tensor custom = t.clone();
  custom.unsafeGetTensorImpl()->set_python_custom_sizes_strides(
      c10::TensorImpl::SizesStridesPolicy::CustomSizes);
  const at::Tensor meta = at::empty({2, 3}, at::TensorOptions().device(at::kMeta));
  const at::Tensor c32 = at::view_as_complex(at::tensor({1.0, -2.0, 0.5, 0.0}).to(at::kHalf).reshape({2, 2}));
  const at::Tensor huge = t.select(0, 0).select(0, 0).expand({1000000, 1000000, 1000, 4});

  // What storage.resize_(0) does, as in sharded training.
  const at::Tensor freed = t.clone();
  freed.storage().set_data_ptr_noswap(at::DataPtr(nullptr, at::Device(at::kCPU)));
  freed.storage().set_nbytes(0);
  const at::Tensor shrunk = t.clone();
  shrunk.storage().set_nbytes(40);
  c10::Storage gpu_storage({}, sizeof borrowed, at::DataPtr(borrowed, at::Device(at::kCUDA, 1)));
  const at::Tensor on_gpu = at::detail::make_tensor<c10::TensorImpl>(
      std::move(gpu_storage), c10::DispatchKeySet(c10::DispatchKey::CUDA), t.dtype());
  on_gpu.unsafeGetTensorImpl()->set_sizes_contiguous({2, 3});
  const at::Tensor negated_on_gpu = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(on_gpu.storage()), c10::DispatchKeySet(c10::DispatchKey::CUDA), t.dtype());
  negated_on_gpu.unsafeGetTensorImpl()->set_sizes_contiguous({2, 3});
  negated_on_gpu._set_neg(true);

  alignas(at::Tensor) unsigned char slots[2][sizeof(at::Tensor)];
  std::memset(slots, 0xab, sizeof slots);
  const auto* garbage = reinterpret_cast<at::Tensor*>(slots[0]);
  auto* destroyed = new (slots[1]) at::Tensor(t.clone());
  destroyed->~Tensor();
  const auto all = [&] {
    keep(reference, pointer, half_data, brain_data, complex_data, i, impl, boxed, number, nothing, list,
         accessor, from_rust, maybe, v, garbage, destroyed);
  };
  all();
  stop_here("main");
  all();
  const at::Tensor later = t;
}
