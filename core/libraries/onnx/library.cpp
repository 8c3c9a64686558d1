#include "core/libraries/onnx/library.h"

namespace tensorloupe {

Library onnx_library() {
  return {
      .adapters = {onnx_adapters()},
      .formats = {&kOnnxFormat},
  };
}

}  // namespace tensorloupe
