#include "core/libraries/executorch/library.h"

namespace tensorloupe {

Library executorch_library() {
  return {
      .adapters = {executorch_tensor_adapters(), executorch_evalue_adapters()},
      .element_classes = {{"executorch::runtime::etensor::Half", "float16"},
                          {"executorch::runtime::etensor::BFloat16", "bfloat16"},
                          {"torch::executor::Half", "float16"},
                          {"torch::executor::BFloat16", "bfloat16"}},
      .styles = {executorch_style()},
      .returned_as_members = {"executorch::runtime::etensor::Tensor", "torch::executor::Tensor"},
      .operation_finders = {executorch_operation_finder},
  };
}

}  // namespace tensorloupe
