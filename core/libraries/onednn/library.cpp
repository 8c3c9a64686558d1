#include "core/libraries/onednn/library.h"

namespace tensorloupe {

Library onednn_library() { return {.adapters = {onednn_adapters()}}; }

}  // namespace tensorloupe
