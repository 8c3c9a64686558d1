#pragma once

#include <algorithm>
#include <string_view>

namespace tensorloupe {

// Takes the first line off `text`. It may end in LF, CRLF or CR, which is left out.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
  return line;
}

}  // namespace tensorloupe
