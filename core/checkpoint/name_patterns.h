#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

// Names in which a * stands for any text.
namespace tensorloupe::checkpoint {

// What each * stands for. It takes as little as it can.
std::optional<std::vector<std::string_view>> captures(std::string_view pattern, std::string_view name);

// There is a part for each *.
std::string filled(std::string_view pattern, const std::vector<std::string_view>& parts);

// Narrows many patterns down to the few that may match a name. Each is filed under its rarest piece of text.
class PatternIndex {
 public:
  explicit PatternIndex(const std::vector<std::string_view>& patterns);

  // Their positions, in order.
  std::vector<std::size_t> candidates(std::string_view name) const;

 private:
  enum class Place : std::uint8_t { Start, Within, End };
  using Shelf = std::pair<Place, std::size_t>;  // With the length of its pieces.

  // By the hashes of the pieces.
  std::map<Shelf, std::unordered_multimap<std::size_t, std::size_t>> shelves_;
};

}  // namespace tensorloupe::checkpoint
