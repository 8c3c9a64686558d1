#include "core/checkpoint/name_patterns.h"

#include <algorithm>

namespace tensorloupe::checkpoint {

std::optional<std::vector<std::string_view>> captures(std::string_view pattern, std::string_view name) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos ? name != pattern : !name.starts_with(pattern.substr(0, star)))
    return std::nullopt;
  std::vector<std::string_view> found;
  for (std::size_t at = star; star != std::string_view::npos;) {
    pattern.remove_prefix(star + 1);
    star = pattern.find('*');
    const std::string_view text = pattern.substr(0, star);
    const std::size_t start = star != std::string_view::npos    ? name.find(text, at)
                              : name.substr(at).ends_with(text) ? name.size() - text.size()
                                                                : std::string_view::npos;
    if (start == std::string_view::npos) return std::nullopt;
    found.push_back(name.substr(at, start - at));
    at = start + text.size();
  }
  return found;
}

std::string filled(std::string_view pattern, const std::vector<std::string_view>& parts) {
  std::string name;
  auto part = parts.begin();
  for (const char c : pattern) name += c == '*' ? *part++ : std::string_view(&c, 1);
  return name;
}

PatternIndex::PatternIndex(const std::vector<std::string_view>& patterns) {
  using Piece = std::pair<Place, std::string_view>;
  std::vector<std::vector<Piece>> pieces(patterns.size());
  std::map<Piece, std::size_t> counts;
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    for (std::size_t at = 0, end = 0; end != patterns[i].size() || at == 0; at = end + 1) {
      end = std::min(patterns[i].find('*', at), patterns[i].size());
      const Place place = at == 0 ? Place::Start : end == patterns[i].size() ? Place::End : Place::Within;
      ++counts[pieces[i].emplace_back(place, patterns[i].substr(at, end - at))];
    }
  }
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    const auto [place, text] = std::ranges::min(
        pieces[i], {}, [&](const Piece& piece) { return std::pair(piece.second.empty(), counts[piece]); });
    shelves_[{place, text.size()}].emplace(std::hash<std::string_view>()(text), i);
  }
}

std::vector<std::size_t> PatternIndex::candidates(std::string_view name) const {
  std::vector<std::size_t> found;
  for (const auto& [shelf, patterns] : shelves_) {
    const auto [place, length] = shelf;
    if (length > name.size()) continue;
    const std::size_t last = place == Place::Start ? 0 : name.size() - length;
    for (std::size_t at = place == Place::End ? last : 0; at <= last; ++at) {
      auto [each, end] = patterns.equal_range(std::hash<std::string_view>()(name.substr(at, length)));
      for (; each != end; ++each) found.push_back(each->second);
    }
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace tensorloupe::checkpoint
