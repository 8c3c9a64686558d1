#include "core/libraries/pypto/library.h"

namespace tensorloupe {

Library pypto_library() {
  return {
      .adapters = {pypto_adapters()},
      .formats = {&kPyptoFormat},
      .styles = {pypto_style(), runs_style()},
  };
}

}  // namespace tensorloupe
