#include "core/libraries/opencv/library.h"

namespace tensorloupe {

Library opencv_library() { return {.adapters = {opencv_adapters()}}; }

}  // namespace tensorloupe
