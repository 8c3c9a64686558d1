#include "core/base/utf8.h"

#include <nlohmann/json.hpp>

namespace tensorloupe {

bool is_utf8(const std::string& bytes) {
  using Handler = nlohmann::json::error_handler_t;
  const nlohmann::json text = bytes;
  return text.dump(-1, ' ', true, Handler::ignore) == text.dump(-1, ' ', true, Handler::replace);
}

}  // namespace tensorloupe
