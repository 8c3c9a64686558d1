#include "core/operand/list_names.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace tensorloupe {

std::int64_t position_named(const List& list, const std::string& name) {
  constexpr std::size_t kMostNamed = 6;
  const std::vector<std::string> names = list.names();
  const auto matches = std::ranges::count(names, name);
  if (matches == 1) return std::ranges::find(names, name) - names.begin();
  std::vector<std::string> choices;
  for (std::int64_t i = 0; i < std::ssize(names); ++i) {
    if (matches == 0 && names[i].find(name) != std::string::npos)
      choices.push_back(fmt::format("[\"{}\"]", names[i]));
    if (names[i] == name && i < list.length) choices.push_back(fmt::format("[{}]", i));
  }
  throw Error(
      ErrorKind::Usage,
      fmt::format("{} has {} named '{}'", list.description,
                  matches == 0 ? "no tensor" : counted(matches, "tensor"), name),
      choices.empty() ? "tensor-list shows its tensors" : "pick one of " + some_of(choices, kMostNamed));
}

}  // namespace tensorloupe
