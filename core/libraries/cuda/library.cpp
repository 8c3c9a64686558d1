#include "core/libraries/cuda/library.h"

namespace tensorloupe {

Library cuda_library() {
  return {
      .element_classes = {{"__half", "float16"},
                          {"__nv_bfloat16", "bfloat16"},
                          {"__nv_fp8_e4m3", "float8_e4m3fn"},
                          {"__nv_fp8_e5m2", "float8_e5m2"}},
      .device_runtimes = {&kCudaDriver},
      .runtime_modules = {"libcuda.", "libcudart."},
      .runtime_functions = {"libcudart_static_", "__cudart"},
  };
}

}  // namespace tensorloupe
