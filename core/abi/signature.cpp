#include "core/abi/signature.h"

#include <algorithm>
#include <array>

#include "core/adapters/kit/type_name.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

std::optional<Passing> passing_of(const std::string& type, const ClassPassing& of_class) {
  constexpr auto kIntegers =
      std::to_array<std::string_view>({"bool", "char", "signed char", "unsigned char", "int", "unsigned int",
                                       "long", "unsigned long", "long long"});
  if (type.ends_with('&') || type.ends_with('*') || std::ranges::count(kIntegers, type) != 0)
    return Passing{};
  if (type == "double" || type == "float") return Passing{0, 1};
  if (const std::optional<Passing> known = of_class(type)) return known;

  const std::string name = template_name(type);
  const std::vector<std::string> arguments = template_arguments(type);
  if (name == "std::basic_string_view") return Passing{2, 0};
  if (name == "std::array" && arguments.front() == "bool" && integer_argument(type, 1) <= 8) return Passing{};
  if (!name.ends_with("::optional")) return std::nullopt;
  // The flag takes a word of its own after a value that fills its words. Any other is small, or by address.
  const std::string& held = arguments.front();
  std::optional<Passing> passing = passing_of(held, of_class);
  if (passing && (held.ends_with("long") || held == "double" || passing->integer_words > 1))
    ++passing->integer_words;
  // Only the standard's is known to have its flag last.
  if (passing) passing->has_float_last = !name.starts_with("std::");
  return passing;
}

}  // namespace

std::vector<std::string> parameter_types(const std::string& function) {
  const std::size_t open = without_parameters(function).size();
  if (open == function.size()) return {};
  return template_arguments("f<" + function.substr(open + 1, function.rfind(')') - open - 1) + ">");
}

std::vector<Passing> passings_of(const std::vector<std::string>& types, const ClassPassing& of_class) {
  std::vector<Passing> passings;
  for (const std::string& type : types) {
    const std::optional<Passing> passing = passing_of(type, of_class);
    if (!passing) return {};
    passings.push_back(*passing);
  }
  return passings;
}

}  // namespace tensorloupe
