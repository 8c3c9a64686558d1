#include "core/libraries/torch/schema.h"

#include <algorithm>
#include <cstring>

#include "core/base/text.h"

namespace tensorloupe::torch {
namespace {

constexpr std::string_view kArrow = ") -> ";

Schema::Item parse_item(std::string_view text, bool is_keyword) {
  text = text.substr(0, text.find('='));
  const std::size_t space = text.rfind(' ');
  const bool has_name = space != std::string_view::npos && text.find(')', space) == std::string_view::npos;
  const std::string_view type = has_name ? text.substr(0, space) : text;
  const auto has = [&](char mark) { return type.find(mark) != std::string_view::npos; };
  return {has_name ? std::string(text.substr(space + 1)) : "",
          std::string(type),
          type.starts_with("Tensor"),
          has('['),
          has('('),
          has('!'),
          is_keyword};
}

std::vector<Schema::Item> parse_items(std::string_view list) {
  std::vector<Schema::Item> items;
  bool is_keyword = false;
  int depth = 0;
  for (std::size_t start = 0, at = 0; at <= list.size(); ++at) {
    const char c = at < list.size() ? list[at] : ',';
    depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
    if (c != ',' || depth != 0) continue;
    const std::string_view item = trim(list.substr(start, at - start));
    start = at + 1;
    if (item == "*") {
      is_keyword = true;
    } else if (!item.empty()) {
      items.push_back(parse_item(item, is_keyword));
    }
  }
  return items;
}

}  // namespace

std::multimap<std::string, Schema> find_schemas(std::string_view constants) {
  constexpr std::size_t kLongest = 4096;
  std::multimap<std::string, Schema> schemas;
  // Those with the prefix may be of TorchScript's own operators, so they come second.
  std::multimap<std::string, Schema> prefixed;
  while (const void* const found = memmem(constants.data(), constants.size(), kArrow.data(), kArrow.size())) {
    const std::size_t arrow = static_cast<const char*>(found) - constants.data();
    const std::size_t end = std::min(constants.find('\0', arrow), constants.size());
    std::string_view head = constants.substr(0, arrow);
    head.remove_prefix(head.rfind('\0') + 1);
    std::string_view results = constants.substr(0, end).substr(arrow + kArrow.size());
    constants.remove_prefix(end);

    const bool is_prefixed = head.starts_with("aten::");
    if (is_prefixed) head.remove_prefix(std::strlen("aten::"));
    const std::size_t open = head.find('(');
    if (open == std::string_view::npos || head.size() > kLongest) continue;
    std::string key(head.substr(0, open));
    std::string name = key.substr(0, key.find('.'));
    std::string overload = key.substr(std::min(name.size() + 1, key.size()));
    std::ranges::replace(key, '.', '_');
    if (!std::ranges::all_of(key, is_word_character)) continue;
    if (results.starts_with('(')) results = results.substr(1, results.size() - 2);
    (is_prefixed ? prefixed : schemas)
        .emplace(key, Schema{std::move(name), parse_items(head.substr(open + 1)), parse_items(results),
                             std::move(overload)});
  }
  schemas.merge(prefixed);
  return schemas;
}

}  // namespace tensorloupe::torch
