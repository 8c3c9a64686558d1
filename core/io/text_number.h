#pragma once

#include <optional>
#include <string_view>

#include "core/dtype/scalar.h"

namespace tensorloupe {

// One number as programs and people write it: 12, -1.5e3, 1.0D+00, nan, 1.#INF, (1+2j), 1+2i, (1,2), True.
// Its decimal mark may be a comma. Absent for anything else.
std::optional<Scalar> parse_text_number(std::string_view text);

// As 1,234 or 1.234 is: the mark may stand between thousands.
bool may_have_thousands(std::string_view text);

// Text has no end mark. But where all other numbers have many digits, and the same count of them, a last one
// that has fewer and no line end was cut short.
class LastNumber {
 public:
  // Each is a part of the text.
  void add(std::string_view number);

  bool ends(std::string_view text) const;
  void require_whole(std::string_view text) const;

 private:
  std::string_view last_;
  std::size_t usual_tail_ = 0;  // From the decimal mark on. 0 once that varies.
  std::int64_t count_ = 0;
};

}  // namespace tensorloupe
