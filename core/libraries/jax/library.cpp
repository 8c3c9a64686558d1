#include "core/libraries/jax/library.h"

namespace tensorloupe {

Library jax_library() { return {.python_classes = jax_python_classes()}; }

}  // namespace tensorloupe
