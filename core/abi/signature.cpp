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

constexpr int kFloatArguments = 8;

// An argument goes on the stack if it has over two words, or if they do not all find a register.
ArgumentPlace place_on_x86(std::size_t position, const Signature& signature, int word) {
  using enum ArgumentPlace::Kind;
  int integers = signature.returns_in_memory ? 1 : 0;
  int floats = 0;
  int stacked = 0;
  for (std::size_t i = 0;; ++i) {
    const auto [integer_words, float_words, has_float_last] =
        i < signature.parameters.size() ? signature.parameters[i] : Passing{};
    const bool fits = integer_words + float_words <= 2 &&
                      integers + integer_words <= argument_registers_of(Cpu::X86) &&
                      floats + float_words <= kFloatArguments;
    if (i == position && !fits) return {Stack, stacked + word};
    if (i == position && float_words == 0) return {Register, integers + word};
    if (i == position)
      return word == (has_float_last ? 1 : 0) ? ArgumentPlace{FloatRegister, floats}
                                              : ArgumentPlace{Register, integers};
    (fits ? integers : stacked) += integer_words;
    (fits ? floats : stacked) += float_words;
  }
}

// One of over two words goes by its address, and a struct with an integer in it is all integers. Once one has
// gone on the stack, so do the later ones of its kind.
ArgumentPlace place_on_aarch64(std::size_t position, const Signature& signature, int word) {
  using enum ArgumentPlace::Kind;
  int integers = 0;
  int floats = 0;
  int stacked = 0;
  for (std::size_t i = 0;; ++i) {
    const Passing passing = i < signature.parameters.size() ? signature.parameters[i] : Passing{};
    const bool is_float = passing.integer_words == 0;
    const bool is_indirect = passing.integer_words + passing.float_words > 2;
    const int words = is_indirect ? 1 : passing.integer_words + passing.float_words;
    int& used = is_float ? floats : integers;
    const bool fits = used + words <= (is_float ? kFloatArguments : argument_registers_of(Cpu::Aarch64));
    if (i == position)
      return {!fits      ? Stack
              : is_float ? FloatRegister
                         : Register,
              (fits ? used : stacked) + (is_indirect ? 0 : word), is_indirect};
    used += words;
    if (!fits) stacked += words;
  }
}

}  // namespace

ArgumentPlace place_of_argument(Cpu cpu, std::size_t position, const Signature& signature, int word) {
  return (cpu == Cpu::X86 ? place_on_x86 : place_on_aarch64)(position, signature, word);
}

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
