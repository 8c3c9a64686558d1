#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "core/base/mapped.h"

namespace tensorloupe {

inline std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lowercase(std::string_view text);
std::string uppercase(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::vector<std::string> decimal_texts(std::span<const std::int64_t> numbers);
std::string hex(Address address);
bool is_word_character(char c);
bool is_utf8(std::string_view bytes);

// Takes the first line off `text`. It may end in LF, CRLF or CR, which is left out.
inline std::string_view take_line(std::string_view& text) {
  // A stretch at a time, since a text may lack either character.
  constexpr std::size_t kStretch = 256;
  std::size_t end = 0;
  for (std::size_t length = kStretch; length == kStretch; end += length) {
    const std::string_view stretch = text.substr(end, kStretch);
    const std::string_view line = stretch.substr(0, stretch.find('\n'));
    length = std::min(line.find('\r'), line.size());
  }
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(line.size());
  text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
  return line;
}

// By the environment, since a debugger's own locale need not be the user's.
bool has_utf8_locale();

// "1 tensor", "2 tensors"
std::string counted(std::int64_t count, std::string_view noun);

// Up to `most` of them with commas between, and then "and 3 more".
std::string some_of(const std::vector<std::string>& names, std::size_t most);

// "f" for "f(int) const".
std::string without_parameters(const std::string& function);

// The whole of `text` as a decimal integer with an optional sign.
std::optional<std::int64_t> parse_integer(std::string_view text);

// The same for a real number, as C writes one. It may be infinite, but not NaN.
std::optional<double> parse_real(std::string_view text);

// One line, in which each byte that the user's terminal would not show as itself becomes \xNN. Beyond ASCII,
// that depends on the locale. All text from the program or the user passes through this on its way out.
std::string printable(std::string_view text);

}  // namespace tensorloupe
