#include "core/libraries/tensorflow/library.h"

namespace tensorloupe {

Library tensorflow_library() {
  return {
      .adapters = {tensor_proto_adapters(), tensorflow_adapters()},
      .formats = {&kTensorFlowFormat},
  };
}

}  // namespace tensorloupe
