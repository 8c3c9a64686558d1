#include "core/operand/element_test.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {

ElementTest parse_element_test(std::string_view text, std::string_view others) {
  using Kind = ElementTest::Kind;
  using Word = std::pair<std::string_view, Kind>;
  constexpr auto kWords =
      std::to_array<Word>({{"nan", Kind::Nan}, {"inf", Kind::Inf}, {"nonfinite", Kind::Nonfinite}});
  constexpr auto kSigns = std::to_array<Word>({{"<=", Kind::AtMost},
                                               {">=", Kind::AtLeast},
                                               {"==", Kind::Equal},
                                               {"!=", Kind::Unequal},
                                               {"<", Kind::Less},
                                               {">", Kind::Greater}});
  std::string plain = lowercase(without_single_quotes(text));
  std::erase(plain, ' ');
  for (const auto& [word, kind] : kWords) {
    if (plain == word) return {kind};
  }
  for (const std::string_view subject : {"x", "abs", "abs(x)"}) {
    for (const auto& [sign, kind] : kSigns) {
      if (!plain.starts_with(std::string(subject) + std::string(sign))) continue;
      // A 64-bit integer must not pass through a double.
      const std::string_view rest = std::string_view(plain).substr(subject.size() + sign.size());
      const auto real = parse_real(rest);
      if (!real) continue;
      ElementTest test{kind, subject != "x", *real};
      if (const auto integer = parse_integer(rest)) test.number = *integer;
      if (const auto large = parse_address(rest)) test.number = large->value;
      return test;
    }
  }
  throw Error(ErrorKind::Usage, fmt::format("'{}' is no test", text),
              fmt::format("give nan, inf, nonfinite, {}or a comparison such as x<0 or abs>1e4", others));
}

}  // namespace tensorloupe
