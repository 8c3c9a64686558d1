#include "core/libraries/python/library.h"

namespace tensorloupe {

Library python_library() {
  return {
      .adapters = {python_adapters()},
      .python_classes = python_buffer_classes(),
  };
}

}  // namespace tensorloupe
