#include <fmt/core.h>

#include "core/base/text.h"
#include "core/operand/operand_parts.h"
#include "core/syntax/parser.h"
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
  const Expr comparison = parse_expression(plain, Grammar::Integer);
  const auto* const sign = std::ranges::find(kSigns, comparison.symbol, &Word::first);
  if (comparison.kind == Expr::Kind::Binary && sign != kSigns.end()) {
    const std::string_view subject = comparison.first().text;
    const std::string_view bound = comparison.last().text;
    if (const auto real = parse_real(bound);
        real && (subject == "x" || subject == "abs" || subject == "abs(x)")) {
      ElementTest test{sign->second, subject != "x", *real};
      // A 64-bit integer must not pass through a double.
      if (const auto integer = parse_integer(bound)) test.number = *integer;
      if (const auto large = parse_address(bound)) test.number = large->value;
      return test;
    }
  }
  throw Error(ErrorKind::Usage, fmt::format("'{}' is no test", text),
              fmt::format("give nan, inf, nonfinite, {}or a comparison such as x<0 or abs>1e4", others));
}

}  // namespace tensorloupe
