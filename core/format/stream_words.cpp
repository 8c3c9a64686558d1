#include <fmt/core.h>

#include "core/format/number.h"

namespace tensorloupe {

std::string stream_word(const Scalar& value, StreamFormat format) {
  return std::visit(
      [&]<class T>(const T& number) -> std::string {
        if constexpr (std::is_same_v<T, Complex>) {
          return "(" + stream_word(number.real(), format) + "," + stream_word(number.imag(), format) + ")";
        } else if constexpr (std::is_same_v<T, double>) {
          return format.notation == StreamFormat::Notation::Fixed
                     ? fmt::format("{:.{}f}", number, format.precision)
                     : fmt::format("{:.{}g}", number, std::max(format.precision, 1));
        } else {
          return std::to_string(number);
        }
      },
      value);
}

}  // namespace tensorloupe
