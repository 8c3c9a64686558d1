#pragma once

#include <cstdint>
#include <filesystem>
#include <istream>
#include <optional>

namespace tensorloupe {

// How many CPUs' worth of time the cgroups allow, rounded up; absent if they set no limit. `membership` is as
// /proc/self/cgroup has it, and `root` is where they are mounted.
std::optional<std::int64_t> cpu_quota(std::istream& membership, const std::filesystem::path& root);

}  // namespace tensorloupe
