#include "core/io/text_number.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr std::size_t kLongTail = 7;  // As from %f.

template <class T>
std::optional<T> whole_text_as(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  return failure == std::errc() && stop == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// What Microsoft's printf wrote until 2015. Zeros may follow, as for any fraction.
std::optional<double> microsoft_word_in(std::string_view text) {
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (!text.starts_with("1.#") && !text.starts_with("1,#")) return std::nullopt;
  const std::size_t end = std::min(text.find_first_of("0e"), text.size());
  const std::string_view word = text.substr(3, end - 3);
  if (text.find_first_not_of("0e+", end) != std::string_view::npos) return std::nullopt;
  if (word == "inf") return sign * HUGE_VAL;
  if (word == "ind" || word == "qnan" || word == "snan") return std::copysign(std::nan(""), sign);
  return std::nullopt;
}

// (real,imaginary)
std::optional<Scalar> pair_in(std::string_view text) {
  const std::size_t comma = text.find(',');
  if (!text.starts_with('(') || !text.ends_with(')') || comma == std::string_view::npos) return std::nullopt;
  const auto real = whole_text_as<double>(trim(text.substr(1, comma - 1)));
  const auto imaginary = whole_text_as<double>(trim(text.substr(comma + 1, text.size() - comma - 2)));
  return real && imaginary ? std::optional<Scalar>(Complex(*real, *imaginary)) : std::nullopt;
}

// Python ends it in j, MATLAB and R in i, and Julia in im.
std::optional<Scalar> complex_in(std::string plain) {
  for (const std::string_view spaced : {" + ", " - "}) {
    if (const std::size_t at = plain.find(spaced); at != std::string::npos)
      plain.replace(at, 3, 1, spaced[1]);
  }
  std::string_view text = plain;
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (text.ends_with("im")) text.remove_suffix(1);
  if (!text.ends_with('j') && !text.ends_with('i')) return std::nullopt;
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

std::size_t tail_length(std::string_view number) { return from_decimal_mark(number).size(); }

}  // namespace

std::optional<Scalar> parse_text_number(std::string_view text) {
  constexpr std::size_t kLongest = 1024;
  if (text.size() > kLongest) return std::nullopt;
  if (std::all_of(text.begin() + (text.empty() ? 0 : 1), text.end(),
                  [](char c) { return c >= '0' && c <= '9'; })) {
    if (const auto integer = text == "-0" ? std::nullopt : whole_text_as<std::int64_t>(text)) return *integer;
    if (const auto integer = whole_text_as<std::uint64_t>(text)) return *integer;
  }
  if (const auto real = whole_text_as<double>(text)) return *real;

  constexpr std::string_view kMinus = "\u2212";
  std::string plain = lowercase(text);
  if (plain == "true" || plain == "false") return std::int64_t{plain == "true" ? 1 : 0};
  for (std::size_t at = 0; (at = plain.find(kMinus, at)) != std::string::npos;)
    plain.replace(at, kMinus.size(), "-");
  if (const auto real = microsoft_word_in(plain)) return *real;
  std::ranges::replace(plain, 'd', 'e');
  if (const auto pair = pair_in(plain)) return pair;
  std::ranges::replace(plain, ',', '.');
  if (const auto integer = plain == "-0" ? std::nullopt : whole_text_as<std::int64_t>(plain)) return *integer;
  if (const auto real = whole_text_as<double>(plain)) return *real;
  return complex_in(std::move(plain));
}

std::string_view from_decimal_mark(std::string_view number) {
  return {std::ranges::find_if(number, [](char c) { return c == '.' || c == ','; }), number.end()};
}

bool may_have_thousands(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  const std::size_t mark = text.find_first_not_of("0123456789");
  return mark >= 1 && mark <= 3 && text.size() == mark + 4 && text.front() != '0' &&
         parse_integer(text.substr(mark + 1));
}

void LastNumber::add_tail(std::size_t length) {
  shortest_ = std::min(shortest_, length);
  longest_ = std::max(longest_, length);
}

void LastNumber::add(std::string_view number) {
  if (std::ranges::none_of(number, [](char c) { return c >= '0' && c <= '9'; })) return;
  if (count_++ != 0 && shortest_ >= std::max(longest_, kLongTail)) add_tail(tail_length(open_));
  open_ = number;
}

void LastNumber::close(std::string_view window) {
  is_at_end_ = count_ != 0 && open_.data() + open_.size() == window.data() + window.size();
  last_ = std::exchange(open_, {});
}

void LastNumber::append(const LastNumber& later) {
  is_at_end_ = later.is_at_end_;
  if (later.count_ == 0) return;
  if (count_ != 0) add_tail(tail_length(last_));
  shortest_ = std::min(shortest_, later.shortest_);
  longest_ = std::max(longest_, later.longest_);
  count_ += later.count_;
  last_ = later.last_;
}

void LastNumber::require_whole() const {
  if (!is_at_end_ || count_ < 3 || shortest_ != longest_ || shortest_ < kLongTail ||
      tail_length(last_) >= shortest_)
    return;
  throw Error(
      ErrorKind::BadFile,
      fmt::format("it seems cut short: its last number, '{}', has fewer digits than all others, and no "
                  "line end",
                  last_),
      "write the file again; or if it is whole, add a line end");
}

}  // namespace tensorloupe
