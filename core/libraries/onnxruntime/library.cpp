#include "core/libraries/onnxruntime/library.h"

namespace tensorloupe {

Library onnxruntime_library() { return {.adapters = {onnxruntime_adapters()}}; }

}  // namespace tensorloupe
