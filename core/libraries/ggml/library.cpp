#include "core/libraries/ggml/library.h"

#include "core/libraries/ggml/conversion.h"

namespace tensorloupe {

Library ggml_library() {
  return {
      .adapters = {ggml_adapters()},
      .formats = {&kGgufFormat},
      .runtime_modules = {"libggml-vulkan.", "libggml-cuda.", "libggml-hip.", "libggml-sycl.",
                          "libggml-opencl.", "libggml-rpc.", "libvulkan"},
      .runtime_functions = {"ggml_backend_tensor_get", "ggml_backend_tensor_set", "ggml_vk_",
                            "ggml_backend_vk_", "ggml_backend_cuda_"},
      .operation_finders = {ggml_operation_finder},
      .ported_modules = {gguf_module_names},
  };
}

}  // namespace tensorloupe
