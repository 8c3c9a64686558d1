#pragma once

#include <string>

namespace tensorloupe {

bool is_utf8(const std::string& bytes);

}  // namespace tensorloupe
