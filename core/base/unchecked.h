#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tensorloupe {

// What a search, a list, a diff or a hunt could not look at. An all-clear holds only while this is empty,
// so the text, the JSON and the status all come from it. Its memory is bounded, and its counts are exact.
class Unchecked {
 public:
  struct Group {
    std::string reason;
    std::int64_t count = 0;
    std::vector<std::string> names;  // The first distinct ones.
    bool has_more_names = false;
  };

  // `name` may be empty. Returns whether the reason is new.
  bool add(std::string_view reason, std::string_view name, std::int64_t count = 1);
  void add(const Unchecked& other);

  bool empty() const { return groups_.empty(); }
  std::int64_t count() const;
  const std::vector<Group>& groups() const { return groups_; }

  // One for each reason, such as "3 not checked (a, b): they are on a GPU". They are not escaped yet.
  std::vector<std::string> lines() const;

 private:
  Group& group_of(std::string_view reason);

  std::vector<Group> groups_;
};

}  // namespace tensorloupe
