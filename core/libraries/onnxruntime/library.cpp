#include "core/libraries/onnxruntime/library.h"

namespace tensorloupe {

Library onnxruntime_library() {
  return {.adapters = {onnxruntime_adapters()}, .operation_finders = {onnxruntime_operation_finder}};
}

}  // namespace tensorloupe
