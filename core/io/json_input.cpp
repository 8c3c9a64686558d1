#include "core/io/json_input.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe {

nlohmann::json parse_bounded_json(const std::string& text) {
  constexpr std::uint64_t kMaxDepth = 16;
  constexpr std::uint64_t kMaxValues = 1 << 19;
  std::uint64_t depth = 0;
  std::uint64_t values = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      at += c == '\\' ? 1 : 0;
      continue;
    }
    if (c == '[' || c == '{') at_most(kMaxDepth, ++depth, "levels of nesting");
    if ((c == ']' || c == '}') && depth != 0) --depth;
    values += c == ',' || c == '[' || c == '{' ? 1 : 0;
  }
  at_most(kMaxValues, values, "values in its JSON");
  nlohmann::json tree = nlohmann::json::parse(text, nullptr, false);
  if (tree.is_discarded()) throw damaged("its JSON is not valid");
  return tree;
}

Shape lengths_in(const nlohmann::json& list, std::string_view what) {
  const auto is_length = [](const nlohmann::json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() <= INT64_MAX;
  };
  if (!list.is_array() || list.size() > kMaxRank || !std::ranges::all_of(list, is_length))
    throw damaged(fmt::format("{} is no list of up to {} whole numbers", what, kMaxRank));
  return list.get<Shape>();
}

}  // namespace tensorloupe
