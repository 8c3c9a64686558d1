#include "core/libraries/openvino/library.h"

namespace tensorloupe {

Library openvino_library() { return {.adapters = {openvino_adapters()}}; }

}  // namespace tensorloupe
