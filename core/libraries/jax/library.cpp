#include "core/libraries/jax/library.h"

namespace tensorloupe {

Library jax_library() {
  return {.python_classes = jax_python_classes(), .operation_finders = {jax_operation_finder}};
}

}  // namespace tensorloupe
