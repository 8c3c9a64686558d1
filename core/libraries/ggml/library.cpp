#include "core/libraries/ggml/library.h"

namespace tensorloupe {

Library ggml_library() {
  return {
      .adapters = {ggml_adapters()},
      .formats = {&kGgufFormat},
      .operation_finders = {ggml_operation_finder},
  };
}

}  // namespace tensorloupe
