#include "core/libraries/torch/library.h"

namespace tensorloupe {

Library torch_library() {
  return {
      .adapters = {torch_adapters(), torch_holder_adapters(), torch_module_adapters()},
      .model_classes = {torch_module_class()},
      .element_classes = {{"c10::Half", "float16"},
                          {"c10::BFloat16", "bfloat16"},
                          {"c10::Float8_e4m3fn", "float8_e4m3fn"},
                          {"c10::Float8_e4m3fnuz", "float8_e4m3fnuz"},
                          {"c10::Float8_e5m2", "float8_e5m2"},
                          {"c10::Float8_e5m2fnuz", "float8_e5m2fnuz"},
                          {"c10::Float8_e8m0fnu", "float8_e8m0fnu"}},
      .complex_classes = {"c10::complex"},
      .formats = {&kTorchFormat},
      .python_classes = {torch_python_class()},
      .python_containers = {{"Module",
                             {"_parameters", "_buffers", "_modules"},
                             {"Sequential", "ModuleList"}}},
      .type_aliases = {{"torch::Tensor", "at::Tensor"}},
      .returned_in_memory = {"at::Tensor", "at::TensorBase", "c10::IValue"},
      .runtime_functions = {"torch::lazy::", "c10::alloc_cpu", "c10::free_cpu",
                            "c10::xpu::XPUCachingAllocator::"},
      .stream_getters = {"aoti_torch_get_current_cuda_stream"},
      .operation_finders = {torch_operation_finder},
      // Inductor names a file by a hash of 52 letters.
      .generated_scripts = {"*/[a-z0-9][a-z0-9]/c" + std::string(51, '?') + ".py", "<eval_with_key>*"},
      .python_packages = {"torch"},
      .printing_scripts = {"*/torch/_tensor_str.py"},
      .binding_functions = {"THPVariable_", "THPEngine_", "THPFunction_"},
  };
}

}  // namespace tensorloupe
