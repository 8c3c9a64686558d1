#include "core/base/unchecked.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr std::size_t kMostReasons = 64;
constexpr std::size_t kMostNames = 256;
constexpr std::size_t kMostNamesInLine = 6;

void add_name(Unchecked::Group& group, std::string_view name) {
  if (name.empty() || group.has_more_names || std::ranges::count(group.names, name) != 0) return;
  group.has_more_names = group.names.size() == kMostNames;
  if (!group.has_more_names) group.names.emplace_back(name);
}

}  // namespace

Unchecked::Group& Unchecked::group_of(std::string_view reason) {
  const auto found = std::ranges::find(groups_, reason, &Group::reason);
  if (found != groups_.end()) return *found;
  if (groups_.size() > kMostReasons) return groups_.back();
  return groups_.emplace_back(Group{std::string(groups_.size() == kMostReasons ? "other reasons" : reason)});
}

bool Unchecked::add(std::string_view reason, std::string_view name, std::int64_t count) {
  if (count == 0) return false;
  Group& group = group_of(reason);
  add_name(group, name);
  group.count += count;
  return group.count == count;
}

void Unchecked::add(const Unchecked& other) {
  for (const Group& theirs : other.groups_) {
    Group& ours = group_of(theirs.reason);
    for (const std::string& name : theirs.names) add_name(ours, name);
    ours.has_more_names = ours.has_more_names || theirs.has_more_names;
    ours.count += theirs.count;
  }
}

std::int64_t Unchecked::count() const {
  std::int64_t total = 0;
  for (const Group& group : groups_) total += group.count;
  return total;
}

std::vector<std::string> Unchecked::lines() const {
  std::vector<std::string> lines;
  for (const Group& group : groups_) {
    std::vector<std::string> names = group.names;
    if (names.size() > kMostNamesInLine) {
      names.resize(kMostNamesInLine);
      names.emplace_back("...");
    }
    lines.push_back(fmt::format("{} not checked{}: {}", group.count,
                                names.empty() ? "" : fmt::format(" ({})", join(names, ", ")), group.reason));
  }
  return lines;
}

}  // namespace tensorloupe
