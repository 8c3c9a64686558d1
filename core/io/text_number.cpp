#include "core/io/text_number.h"

#include <algorithm>
#include <charconv>

#include "core/base/text.h"

namespace tensorloupe {
namespace {

template <class T>
std::optional<T> whole_text_as(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  return failure == std::errc() && stop == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<Scalar> complex_in(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (!text.ends_with('j')) return std::nullopt;
  text.remove_suffix(1);
  // numpy.savetxt has written "+-" too.
  for (std::size_t cut = 0; cut < text.size(); cut = text.find_first_of("+-", cut + 1)) {
    const auto real = cut == 0 ? 0 : whole_text_as<double>(text.substr(0, cut));
    const auto imaginary =
        whole_text_as<double>(text.substr(cut + (text.substr(cut).starts_with("+-") ? 1 : 0)));
    if (real && imaginary) return Complex(*real, *imaginary);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Scalar> parse_text_number(std::string_view text) {
  constexpr std::size_t kLongest = 1024;
  if (text.size() > kLongest) return std::nullopt;
  if (const auto integer = text == "-0" ? std::nullopt : whole_text_as<std::int64_t>(text)) return *integer;
  if (const auto integer = whole_text_as<std::uint64_t>(text)) return *integer;
  if (const auto real = whole_text_as<double>(text)) return *real;

  constexpr std::string_view kMinus = "\u2212";
  std::string plain = lowercase(text);
  if (plain == "true" || plain == "false") return std::int64_t{plain == "true" ? 1 : 0};
  for (std::size_t at = 0; (at = plain.find(kMinus, at)) != std::string::npos;)
    plain.replace(at, kMinus.size(), "-");
  std::ranges::replace(plain, ',', '.');
  std::ranges::replace(plain, 'd', 'e');
  if (const auto integer = plain == "-0" ? std::nullopt : whole_text_as<std::int64_t>(plain)) return *integer;
  if (const auto real = whole_text_as<double>(plain)) return *real;
  return complex_in(plain);
}

bool may_have_thousands(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  const std::size_t mark = text.find_first_not_of("0123456789");
  return mark >= 1 && mark <= 3 && text.size() == mark + 4 && text.front() != '0' &&
         parse_integer(text.substr(mark + 1));
}

}  // namespace tensorloupe
