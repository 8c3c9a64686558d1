#include "core/libraries/mlx/library.h"

namespace tensorloupe {

Library mlx_library() { return {.adapters = {mlx_adapters()}, .python_classes = {mlx_python_class()}}; }

}  // namespace tensorloupe
