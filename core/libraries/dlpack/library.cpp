#include "core/libraries/dlpack/library.h"

namespace tensorloupe {

Library dlpack_library() { return {.adapters = {dlpack_adapters()}}; }

}  // namespace tensorloupe
