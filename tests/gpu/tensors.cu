// Tensors on a real GPU. What each should hold is copied back by CUDA itself, for check.py.
#include <cuda_fp16.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <cerrno>
#include <chrono>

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

// It takes long enough to be under way at the stop.
__global__ void count_slowly(float* values) {
  for (const long start = clock64(); clock64() - start < 2000000000;) {
  }
  values[threadIdx.x] = threadIdx.x == 0 ? 1 : 2;
}

void say(const char* json) {
  std::fprintf(oracle_file(), "%s\n", json);
  std::fflush(oracle_file());
}

void time_own_copy(const float* large) {
  float* const room = new float[kLargeCount];
  for (const char* memory : {"new", "used"}) {
    const auto start = std::chrono::steady_clock::now();
    require(cudaMemcpy(room, large, kLargeCount * sizeof(float), cudaMemcpyDeviceToHost));
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::printf("time: cudaMemcpy into %s memory, %.0f ms\n", memory, time.count());
  }
  std::fflush(stdout);
  delete[] room;
}

// A copy waits for a kernel on any stream, and leaves the pending error and errno alone.
void check_waiting() {
  cudaStream_t stream = nullptr;
  float* pooled = nullptr;
  require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  require(cudaMallocAsync(&pooled, kCount * sizeof(float), stream));
  say(R"({"expression": "pooled[:2]", "dtype": "float32", "shape": [2], "hex": "0000803f00000040", )"
      R"("ways": ["--copy"]})");
  count_slowly<<<1, kCount, 0, stream>>>(pooled);
  const cudaError_t pending = cudaSetDevice(-1);
  errno = ENOTTY;
  stop_here("waiting");
  require(errno == ENOTTY && cudaGetLastError() == pending ? cudaSuccess : cudaErrorUnknown);
}

// cuda-gdb then reads in its own way, and the capture is whole.
void check_capture(float* values, unsigned flags) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  require(cudaStreamCreateWithFlags(&stream, flags));
  expect_on_device("values[:32]", "float32", values);
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  fill<<<1, kCount, 0, stream>>>(values, kCount);
  stop_here("capture");
  require(cudaStreamEndCapture(stream, &graph));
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
  say(R"({"measure": "large[:67108864]"})");
  say(R"({"expression": "halves[:1073741824]", "refusal": "allocation on the device ends", "ways": ["--copy"]})");
  time_own_copy(large);
  stop_here("host");

  expect_on_device("input[:32]", "float32", large);
  expect_on_device("tile", "float32", large);
  share<<<1, kCount>>>(large);
  require(cudaDeviceSynchronize());

  check_waiting();
  check_capture(large, cudaStreamDefault);
  check_capture(large, cudaStreamNonBlocking);
}
