#include "core/target/linux/cpu_quota.h"

#include <algorithm>
#include <fstream>

namespace tensorloupe {
namespace {

// Version 2 has "max 100000" in one file. Version 1 has two files, and -1 for no limit.
std::optional<std::int64_t> quota_in(const std::filesystem::path& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(((quota - 1) / period) + 1) : std::nullopt;
}

}  // namespace

// A line is "0::/a/b", or "3:cpu,cpuacct:/a/b". A parent's limit holds too, and a container may see its own
// group as the root.
std::optional<std::int64_t> cpu_quota(std::istream& membership, const std::filesystem::path& root) {
  std::optional<std::int64_t> least;
  for (std::string id, controllers, path; std::getline(membership, id, ':') &&
                                          std::getline(membership, controllers, ':') &&
                                          std::getline(membership, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    std::filesystem::path group = std::filesystem::path(path).relative_path();
    for (bool is_last = false; !is_last; group = group.parent_path()) {
      is_last = group.empty();
      if (const auto quota = quota_in(root / controllers / group))
        least = std::min(*quota, least.value_or(*quota));
    }
  }
  return least;
}

}  // namespace tensorloupe
