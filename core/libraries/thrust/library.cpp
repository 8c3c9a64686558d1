#include "core/libraries/thrust/library.h"

namespace tensorloupe {

Library thrust_library() {
  return {
      .adapters = {thrust_adapters()},
      .inline_namespaces = {"thrust::THRUST_"},
  };
}

}  // namespace tensorloupe
