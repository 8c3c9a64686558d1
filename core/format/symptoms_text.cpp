#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/statistics_text.h"

namespace tensorloupe {
namespace {

std::string lines_text(const TensorView& view, const Symptoms::NanLines& lines) {
  constexpr std::size_t kMost = 6;
  Shape leading = view.shape();
  leading.pop_back();
  std::vector<std::string> words;
  for (const std::int64_t number : std::span(lines.numbers).first(std::min(lines.numbers.size(), kMost)))
    words.push_back(lines.are_rows && leading.size() > 1 ? list_text(unravel(number, leading))
                                                         : std::to_string(number));
  if (lines.numbers.size() > kMost) words.push_back(fmt::format("and {} more", lines.numbers.size() - kMost));
  return fmt::format("the NaNs fill {}{} {}", lines.are_rows ? "row" : "column",
                     lines.numbers.size() == 1 ? "" : "s", join(words, ", "));
}

std::string tail_text(const TensorView& view, const Symptoms::ZeroTail& tail) {
  const char* const noun = view.rank() == 1  ? "element"
                           : view.rank() > 2 ? "slice"
                           : tail.axis == 0  ? "row"
                                             : "column";
  return fmt::format("the last {}{} {} all zeros, as from a missed tail",
                     tail.length == 1 ? noun : counted(tail.length, noun),
                     view.rank() > 2 ? fmt::format(" of axis {}", tail.axis) : "",
                     tail.length == 1 ? "is" : "are");
}

}  // namespace

std::vector<std::string> warnings_of(const TensorView& view, const Symptoms& symptoms, int precision) {
  std::vector<std::string> warnings;
  if (symptoms.nan_lines) warnings.push_back(lines_text(view, *symptoms.nan_lines));
  if (const auto& poison = symptoms.poison) {
    const std::string part =
        poison->count == view.element_count() ? "" : fmt::format("{} elements are ", poison->count);
    warnings.push_back(fmt::format("{}filled with the {}byte 0x{:02X}, so probably never written", part,
                                   poison->is_known ? "poison " : "", poison->byte));
  } else if (symptoms.constant) {
    warnings.push_back(to_double(*symptoms.constant) == 0
                           ? "all zeros"
                           : "constant: every element is " + brief(*symptoms.constant, precision));
  }
  for (const Symptoms::ZeroTail& tail : symptoms.zero_tails) warnings.push_back(tail_text(view, tail));
  if (const auto& near = symptoms.near_limit) {
    warnings.push_back(
        fmt::format("{} is near the limit of {}, {}", brief(near->value, precision), view.dtype().name,
                    view.dtype().is_integer() ? std::to_string(INT64_MAX >> (64 - 8 * view.dtype().byte_size))
                                              : brief(near->limit, precision)));
  }
  if (symptoms.beyond_float16)
    warnings.push_back(brief(*symptoms.beyond_float16, precision) + " would overflow float16");
  return warnings;
}

}  // namespace tensorloupe
