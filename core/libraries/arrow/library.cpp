#include "core/libraries/arrow/library.h"

namespace tensorloupe {

Library arrow_library() { return {.adapters = {arrow_adapters()}}; }

}  // namespace tensorloupe
