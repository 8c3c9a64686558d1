#include "core/libraries/marian/library.h"

namespace tensorloupe {

Library marian_library() {
  return {
      .adapters = {marian_adapters()},
      .formats = {&kMarianFormat},
      .styles = {marian_style()},
      .returned_in_memory = {"IntrusivePtr"},
  };
}

}  // namespace tensorloupe
