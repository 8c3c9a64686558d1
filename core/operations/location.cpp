#include "core/operations/location.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace tensorloupe {

std::string SourceFrame::place() const {
  const std::string name = cell ? fmt::format("In[{}]", *cell)
                                : std::filesystem::path(file.empty() ? module : file).filename().string();
  if (name.empty()) return "generated code";
  return line ? fmt::format("{}:{}", name, *line) : name;
}

const SourceFrame* users_frame(const std::vector<SourceFrame>& frames) {
  const auto found = std::ranges::find_if(frames, &SourceFrame::is_users);
  return found != frames.end() ? &*found : frames.empty() ? nullptr : &frames.front();
}

}  // namespace tensorloupe
