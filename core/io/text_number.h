#pragma once

#include <charconv>
#include <optional>
#include <string>

#include "core/dtype/scalar.h"

namespace tensorloupe {

// One number as programs and people write it: 12, -1.5e3, 1.0D+00, nan, 1.#INF, (1+2j), 1+2i, (1,2), True.
// Its decimal mark may be a comma. Absent for anything else.
std::optional<Scalar> parse_text_number(std::string_view text);

// Takes a number, as C writes it, and the separator after it off `line`; or with a null separator, all of it.
// Returns the number's text, which is empty if the line starts otherwise.
template <class T>
std::string_view take_number(std::string_view& line, char separator, T& value) {
  const auto [stop, failure] = std::from_chars(line.data(), line.data() + line.size(), value);
  const std::string_view number = line.substr(0, stop - line.data());
  const bool is_last = number.size() == line.size();
  if (failure != std::errc() || (separator == '\0' ? !is_last : is_last || *stop != separator)) return {};
  line.remove_prefix(number.size() + (is_last ? 0 : 1));
  return number;
}

// From its first point or comma on. Empty if it has none.
std::string_view from_decimal_mark(std::string_view number);

// As 1,234 or 1.234 is: the mark may stand between thousands.
bool may_have_thousands(std::string_view text);

// Text has no end mark. But where all other numbers have many digits, and the same count of them, a last one
// that has fewer and no line end was cut short.
class LastNumber {
 public:
  // Each number is a part of the window that is closed next.
  void add(std::string_view number);
  void close(std::string_view window);

  void append(const LastNumber& later);
  void require_whole() const;

 private:
  void add_tail(std::size_t length);

  std::string_view open_;
  std::string last_;
  bool is_at_end_ = false;
  std::int64_t count_ = 0;

  // From the decimal mark on, of all but the last.
  std::size_t shortest_ = SIZE_MAX;
  std::size_t longest_ = 0;
};

}  // namespace tensorloupe
