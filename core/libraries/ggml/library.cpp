#include "core/libraries/ggml/library.h"

#include "core/libraries/ggml/conversion.h"

namespace tensorloupe {

Library ggml_library() {
  return {
      .adapters = {ggml_adapters()},
      .formats = {&kGgufFormat},
      .operation_finders = {ggml_operation_finder},
      .ported_modules = {gguf_module_names},
  };
}

}  // namespace tensorloupe
