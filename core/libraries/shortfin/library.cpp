#include "core/libraries/shortfin/library.h"

namespace tensorloupe {

Library shortfin_library() {
  return {
      .adapters = {iree_adapters(), shortfin_adapters()},
      .styles = {shortfin_style()},
      .python_classes = {shortfin_python_class()},
  };
}

}  // namespace tensorloupe
