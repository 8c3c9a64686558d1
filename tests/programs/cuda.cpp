// CUDA's own types, without a GPU. As with the real driver, "device" memory is a range that the host may not
// read. What it holds is in the file that DEVICE names, after its address.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <dlpack/dlpack.h>
#include <sys/mman.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <span>

#include "oracle.h"

// Of stand_in_driver.cpp, if that is preloaded.
extern "C" {
[[gnu::weak]] float* stand_in_allocate(std::size_t count);
[[gnu::weak]] void stand_in_launch(float* device, long count, float (*value_at)(long));
}

namespace {

constexpr long kCount = 2048;

float* device_memory() {
  if (stand_in_allocate != nullptr) {
    float* const allocation = stand_in_allocate(kCount);
    stand_in_launch(allocation, kCount, sample);
    return allocation;
  }
  void* const range = mmap(nullptr, kCount * sizeof(float), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (const char* const path = std::getenv("DEVICE")) {
    if (FILE* const file = std::fopen(path, "wb")) {
      std::fwrite(static_cast<const void*>(&range), sizeof range, 1, file);
      std::fwrite(samples(kCount).data(), sizeof(float), kCount, file);
      std::fclose(file);
    }
  }
  return static_cast<float*>(range);
}

}  // namespace

int main() {
  const std::vector<float> values = samples(kCount);
  const thrust::host_vector<__half> halves(values.begin(), values.begin() + 5);
  const __nv_bfloat16 brains[2] = {__float2bfloat16(0.3F), __float2bfloat16(-1e30F)};
  const __nv_fp8_e4m3 eighths[2] = {__nv_fp8_e4m3(1.5F), __nv_fp8_e4m3(-448.0F)};
  const __nv_fp8_e5m2 fifths[2] = {__nv_fp8_e5m2(1.5F), __nv_fp8_e5m2(-57344.0F)};
  const thrust::device_vector<float> on_cpu_backend(values.begin(), values.begin() + 7);
  const thrust::device_ptr<const float> wrapped = on_cpu_backend.data();
  expect_items("halves", "float16", {5}, halves.data());
  expect_items("brains", "bfloat16", {2}, brains);
  expect_items("on_cpu_backend", "float32", {7}, values.data());
  expect_items("wrapped[:7]", "float32", {7}, values.data());

  float* const device = device_memory();
  auto* const vector = new thrust::device_vector<float>(kCount);
  // The one word of the vector that holds its data's address is made to hold the device's.
  for (float*& word : std::span(reinterpret_cast<float**>(vector), sizeof *vector / sizeof(float*))) {
    if (word == thrust::raw_pointer_cast(vector->data())) word = device;
  }
  std::int64_t shape[] = {32, 64};
  const DLTensor exported{device, {kDLCUDA, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 0};
  const auto* const guarded =
      static_cast<float*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  stop_here("main");
}
