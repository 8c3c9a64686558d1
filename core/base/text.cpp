#include "core/base/text.h"

#include <fmt/core.h>
#include <langinfo.h>
#include <utf8.h>

#include <charconv>
#include <clocale>
#include <cmath>
#include <cwctype>
#include <utility>

namespace tensorloupe {
namespace {

// Null unless the user's locale has UTF-8.
locale_t utf8_locale() {
  static const locale_t kept = [] {
    locale_t user = newlocale(LC_CTYPE_MASK, "", nullptr);
    if (user != nullptr && std::string_view(nl_langinfo_l(CODESET, user)) != "UTF-8")
      freelocale(std::exchange(user, nullptr));
    return user;
  }();
  return kept;
}

// They count as printable, but are invisible or turn the text around them.
bool is_format_character(char32_t c) {
  return c == 0xad || c == 0x61c || (c >= 0x200b && c <= 0x200f) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2060 && c <= 0x206f) || c == 0xfeff || (c >= 0xe0000 && c <= 0xe007f);
}

// The bytes of the first character, or 0 if the user's terminal should not get it.
std::size_t visible_character_size(std::string_view text) {
  const std::string_view start = text.substr(0, 4);
  if (!has_utf8_locale() || utf8::find_invalid(start) == 0) return 0;
  const char* next = start.data();
  const char32_t character = utf8::unchecked::next(next);
  return iswprint_l(character, utf8_locale()) != 0 && !is_format_character(character) ? next - start.data()
                                                                                      : 0;
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string uppercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return result;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) return join(names, ", ");
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + most}, ", "),
                     names.size() - most);
}

std::vector<std::string> decimal_texts(std::span<const std::int64_t> numbers) {
  return mapped(numbers, [](std::int64_t number) { return std::to_string(number); });
}

std::string hex(Address address) { return fmt::format("{:#x}", address.value); }

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool is_utf8(std::string_view bytes) { return utf8::is_valid(bytes); }

bool has_utf8_locale() { return utf8_locale() != nullptr; }

std::string without_parameters(const std::string& function) {
  int depth = 0;
  const std::size_t last = function.rfind(')');
  // A name may end inside an anonymous namespace, or in a lambda.
  if (last == std::string::npos || function.find("::", last) != std::string::npos) return function;
  for (std::size_t at = last + 1; at-- > 0;) {
    depth += function[at] == ')' ? 1 : function[at] == '(' ? -1 : 0;
    if (depth == 0) return function.substr(0, at);
  }
  return function;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_whole = failure == std::errc() && stop == text.data() + text.size();
  return is_whole && !std::isnan(number) ? std::optional(number) : std::nullopt;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t size = text.front() >= ' ' && text.front() <= '~' ? 1 : visible_character_size(text);
    if (size == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    result += text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return result;
}

}  // namespace tensorloupe
