#pragma once

#include <functional>
#include <vector>

namespace tensorloupe {

// What `function` gives for each item, in their order. It may be a pointer to a member.
template <class Items, class Function>
auto mapped(const Items& items, const Function& function) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<const Function&, decltype(*items.begin())>>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

}  // namespace tensorloupe
