// Tensors on a real GPU. What each should hold is copied back by CUDA itself, for check.py.
#include <cuda_fp16.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include "../programs/oracle.h"

constexpr int kCount = 32;
constexpr long kLargeCount = 64 << 20;

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(2);
}

template <class T>
void expect_on_device(const char* expression, const char* dtype, const T* first) {
  std::vector<T> copy(kCount);
  require(cudaMemcpy(copy.data(), first, kCount * sizeof(T), cudaMemcpyDefault));
  expect_items(expression, dtype, {kCount}, copy.data());
}

__global__ void fill(float* values, long count) {
  const long at = (long{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (at < count) values[at] = static_cast<float>((at * 37 % 101) - 36) / 4;
}

__global__ void narrow(const float* values, __half* halves) { halves[threadIdx.x] = values[threadIdx.x]; }

__device__ __noinline__ void stop_in_kernel() { __syncthreads(); }

__global__ void share(float* input) {
  __shared__ float tile[kCount];
  tile[threadIdx.x] = input[threadIdx.x];
  __syncthreads();
  stop_in_kernel();
  input[threadIdx.x] = tile[kCount - 1 - threadIdx.x];
}

int main() {
  float* large = nullptr;
  float* managed = nullptr;
  __half* halves = nullptr;
  require(cudaMalloc(&large, kLargeCount * sizeof(float)));
  require(cudaMallocManaged(&managed, kCount * sizeof(float)));
  require(cudaMalloc(&halves, kCount * sizeof(__half)));
  thrust::device_vector<float> vector(kCount);
  fill<<<kLargeCount / 256, 256>>>(large, kLargeCount);
  fill<<<1, kCount>>>(managed, kCount);
  fill<<<1, kCount>>>(thrust::raw_pointer_cast(vector.data()), kCount);
  narrow<<<1, kCount>>>(large, halves);
  require(cudaDeviceSynchronize());

  expect_on_device("large[:32]", "float32", large);
  expect_on_device("large[67108832:67108864]", "float32", large + kLargeCount - kCount);
  expect_on_device("managed[:32]", "float32", managed);
  expect_on_device("halves[:32]", "float16", halves);
  expect_on_device("vector", "float32", thrust::raw_pointer_cast(vector.data()));
  std::fputs(R"({"measure": "large[:67108864]"})"
             "\n",
             oracle_file());
  std::fflush(oracle_file());
  stop_here("host");

  expect_on_device("input[:32]", "float32", large);
  expect_on_device("tile", "float32", large);
  share<<<1, kCount>>>(large);
  require(cudaDeviceSynchronize());
}
