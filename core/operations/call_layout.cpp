#include "core/operations/call_layout.h"

#include <algorithm>
#include <array>

#include "core/adapters/kit/type_name.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr auto kIntegerRegisters = std::to_array({"rdi", "rsi", "rdx", "rcx", "r8", "r9"});
constexpr int kFloatRegisters = 8;

}  // namespace

std::vector<std::string> parameter_types(const std::string& function) {
  const std::size_t open = without_parameters(function).size();
  if (open == function.size()) return {};
  return template_arguments("f<" + function.substr(open + 1, function.rfind(')') - open - 1) + ">");
}

std::optional<Passing> passing_of(const std::string& type,
                                  const std::function<std::optional<Passing>(const std::string&)>& of_class) {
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
  return passing;
}

std::uint64_t ArgumentPlace::read(Tracer& tracer, int word) const {
  if (!is_on_stack) return tracer.read_register(kIntegerRegisters.at(index + word));
  return tracer.scope().memory->read_unsigned(Address{tracer.read_register("sp")} + (8L * (1 + index + word)),
                                              8);
}

std::vector<ArgumentPlace> place_arguments(const std::vector<Passing>& arguments, bool has_result_address) {
  std::vector<ArgumentPlace> places;
  int integers = has_result_address ? 1 : 0;
  int floats = 0;
  int stacked = 0;
  for (const auto& [integer_words, float_words] : arguments) {
    const bool fits = integer_words + float_words <= 2 &&
                      integers + integer_words <= std::ssize(kIntegerRegisters) &&
                      floats + float_words <= kFloatRegisters;
    places.push_back({!fits, fits ? integers : stacked});
    (fits ? integers : stacked) += integer_words;
    (fits ? floats : stacked) += float_words;
  }
  return places;
}

}  // namespace tensorloupe
