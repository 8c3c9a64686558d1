// Kernels with the names and the signatures of ExecuTorch's portable ones, which no distribution packages.
// With no argument, some of them fail. Otherwise each argument is one step of a healthy run.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

namespace executorch::runtime {

struct KernelRuntimeContext {};
struct BackendExecutionContext {};

template <class T>
struct ArrayRef {
  const T* Data;
  std::size_t Length;
};

namespace etensor {

struct Device {
  std::int8_t type_ = 0;
  std::int8_t index_ = 0;
};

struct TensorImpl {
  const std::int32_t* sizes_;
  const std::uint8_t* dim_order_;
  const std::int32_t* strides_;
  float* data_;
  long dim_;
  long numel_;
  std::size_t numel_bound_;
  std::int8_t type_ = 6;
  std::uint8_t shape_dynamism_ = 0;
  Device device_;
};

struct Tensor {
  float& operator[](long i) const { return impl_->data_[i]; }
  TensorImpl* impl_;
};

}  // namespace etensor
}  // namespace executorch::runtime

using executorch::runtime::ArrayRef;
using executorch::runtime::KernelRuntimeContext;
using executorch::runtime::etensor::Tensor;
using executorch::runtime::etensor::TensorImpl;

constexpr std::int32_t kLength = 4;

namespace torch::executor::native {

// NOLINTBEGIN(misc-use-internal-linkage): they are found by their names.
Tensor& log_out(KernelRuntimeContext& /*context*/, const Tensor& in, Tensor& out) {
  for (long i = 0; i < in.impl_->numel_; ++i) out[i] = std::log(in[i]);
  return out;
}

Tensor& clone_out(KernelRuntimeContext& /*context*/, const Tensor& in, Tensor& out) {
  std::copy_n(&in[0], in.impl_->numel_, &out[0]);
  return out;
}

Tensor& stack_out(KernelRuntimeContext& /*context*/, ArrayRef<Tensor> tensors, std::int64_t /*dim*/,
                  Tensor& out) {
  for (long i = 0; i < kLength; ++i) out[i] = tensors.Data[i % tensors.Length][i];
  return out;
}

std::tuple<Tensor&, Tensor&> native_layer_norm_out(KernelRuntimeContext& /*context*/, const Tensor& in,
                                                   double eps, Tensor& out, Tensor& rstd) {
  for (long i = 0; i < kLength; ++i) {
    out[i] = in[i];
    rstd[i] = static_cast<float>(1 / ((in[i] * in[i]) + eps));
  }
  return {out, rstd};
}

Tensor& update_cache_out(KernelRuntimeContext& /*context*/, const Tensor& value, Tensor& cache,
                         std::int64_t start, Tensor& unused) {
  cache[start] = value[0];
  return unused;
}

Tensor& sdpa_with_kv_cache_out(KernelRuntimeContext& /*context*/, const Tensor& query, const Tensor& key,
                               const Tensor& value, Tensor& keys, Tensor& values, std::int64_t start,
                               std::int64_t /*length*/, const std::optional<Tensor>& /*mask*/,
                               double /*dropout*/, bool /*is_causal*/, std::optional<double> scale,
                               Tensor& out) {
  keys[start] = key[0];
  values[start] = value[0];
  for (long i = 0; i < kLength; ++i)
    out[i] = query[i] * keys[start] * values[start] * static_cast<float>(scale.value_or(1));
  return out;
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace torch::executor::native

namespace example {

struct Backend {
  virtual ~Backend() = default;
  virtual void execute(executorch::runtime::BackendExecutionContext& /*context*/, void* /*handle*/) const {}
};

// NOLINTBEGIN(misc-use-internal-linkage)
Tensor& root_out(KernelRuntimeContext& /*context*/, const Tensor& in, Tensor& out) {
  for (long i = 0; i < in.impl_->numel_; ++i) out[i] = std::sqrt(in[i]);
  return out;
}

Tensor& half_power_out(KernelRuntimeContext& context, const Tensor& in, Tensor& out) {
  return root_out(context, in, out);
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace example

namespace {

using namespace torch::executor::native;

void run_steps(const std::vector<std::string_view>& steps) {
  const std::uint8_t order = 0;
  const std::int32_t stride = 1;
  constexpr std::int32_t kCount = 32;
  std::array<float, kCount> data{};
  std::iota(data.begin(), data.end(), 100.0F);
  std::array<float, kCount> other_data = data;
  TensorImpl impl{&kCount, &order, &stride, data.data(), 1, kCount, kCount};
  Tensor values{&impl};
  KernelRuntimeContext context;
  executorch::runtime::BackendExecutionContext delegated;
  for (const std::string_view step : steps) {
    if (step == "log") log_out(context, values, values);
    if (step == "clone") clone_out(context, values, values);
    if (step == "root") example::root_out(context, values, values);
    if (step == "half_power") example::half_power_out(context, values, values);
    if (step == "other") impl.data_ = other_data.data();
    if (step == "swap") std::swap(data[12], data[19]);
    if (step == "delegate") example::Backend().execute(delegated, nullptr);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) {
    run_steps({argv + 1, argv + argc});
    return 0;
  }
  const std::uint8_t order = 0;
  const std::int32_t stride = 1;
  std::array<std::array<float, kLength>, 7> data{{{1, 2, -3, 4}}};
  std::array<TensorImpl, 7> impls{};
  std::array<Tensor, 7> t{};
  for (std::size_t i = 0; i < t.size(); ++i)
    t[i].impl_ = &(impls[i] = {&kLength, &order, &stride, data[i].data(), 1, kLength, kLength});
  KernelRuntimeContext context;
  log_out(context, t[0], t[1]);
  stack_out(context, {&t[1], 1}, 0, t[2]);
  native_layer_norm_out(context, t[0], -4, t[2], t[3]);
  update_cache_out(context, t[0], t[4], 1, t[1]);
  sdpa_with_kv_cache_out(context, t[0], t[0], t[0], t[4], t[5], 2, 1, std::nullopt, 0, true, 1e38, t[6]);
}
