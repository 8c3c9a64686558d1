#include "core/format/number.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/cancellation.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr int kFloat64Digits = 17;

std::string brief_real(double value, int precision) {
  if (std::isnan(value)) return "nan";
  std::string text = fmt::format("{:.{}g}", value, std::clamp(precision, 1, kFloat64Digits));
  if (text.find("e+") != std::string::npos && std::abs(value) < 1e7) return fmt::format("{:.0f}", value);
  return text;
}

}  // namespace

std::string brief(const Scalar& value, int precision) {
  return std::visit(
      [&]<class T>(const T& number) -> std::string {
        if constexpr (std::is_same_v<T, bool>) {
          return number ? "True" : "False";
        } else if constexpr (std::is_same_v<T, double>) {
          return brief_real(number, precision);
        } else if constexpr (std::is_same_v<T, Complex>) {
          const std::string imaginary = brief_real(number.imag(), precision);
          return brief_real(number.real(), precision) + (imaginary.starts_with('-') ? "" : "+") + imaginary +
                 "j";
        } else {
          return std::to_string(number);
        }
      },
      value);
}

std::string bytes_literal(const Text& text) {
  constexpr std::string_view kNamed = "\t\n\r";
  const std::string& bytes = text.bytes;
  const char quote =
      bytes.find('\'') != std::string::npos && bytes.find('"') == std::string::npos ? '"' : '\'';
  std::string literal{'b', quote};
  for (const char c : bytes) {
    const std::size_t named = kNamed.find(c);
    if (c == quote || c == '\\' || named != std::string_view::npos) literal += '\\';
    literal += named != std::string_view::npos ? "tnr"[named] : c;
  }
  return printable(literal) + quote + (text.is_cut ? "..." : "");
}

std::vector<std::string> words_of(const EdgeItems& items,
                                  const std::function<std::string(const Scalar&)>& number_word,
                                  std::string (*string_word)(const Text&)) {
  std::vector<std::string> words(items.values.size());
  for (std::size_t i = 0; i < words.size(); ++i) {
    poll_cancellation();
    words[i] = items.dtype->is_string() ? string_word(items.texts[i]) : number_word(items.values[i]);
  }
  return words;
}

std::string brief_list(const std::vector<Scalar>& values, int precision) {
  std::vector<std::string> words(values.size());
  std::ranges::transform(values, words.begin(), [&](const Scalar& value) { return brief(value, precision); });
  return "[" + join(words, ", ") + "]";
}

int precision_to_tell_apart(const Scalar& left, const Scalar& right, int precision) {
  while (left != right && precision < kFloat64Digits && brief(left, precision) == brief(right, precision))
    ++precision;
  return precision;
}

std::string byte_size_text(std::int64_t bytes) {
  constexpr auto kUnits = std::to_array({"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"});
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  return fmt::format("{:.4g} {}", size, kUnits.at(unit));
}

std::string share_text(std::int64_t part, std::int64_t whole) {
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (part > 0 && percent < 0.01) return "<0.01%";
  if (part < whole && percent > 99.99) return ">99.99%";
  return fmt::format("{:g}%", std::round(percent * 100) / 100);
}

}  // namespace tensorloupe
