#include "core/libraries/halide/library.h"

namespace tensorloupe {

Library halide_library() { return {.adapters = {halide_adapters()}}; }

}  // namespace tensorloupe
