#include <unistd.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <sstream>

#include "core/target/linux/cpu_quota.h"

namespace tensorloupe::test {

TEST_CASE("the tightest cgroup sets the quota, in either version") {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("tensorloupe-cgroup-" + std::to_string(getpid()));
  const auto write = [&](const fs::path& path, const char* text) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  };
  const auto quota = [&](const char* text) {
    std::istringstream membership(text);
    return cpu_quota(membership, root).value_or(0);
  };
  write("free/cpu.max", "max 100000\n");
  write("a/cpu.max", "250000 100000\n");
  write("a/b/cpu.max", "800000 100000\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  CHECK(quota("0::/free\n") == 0);
  CHECK(quota("0::/a/b\n") == 3);
  CHECK(quota("5:cpuset:/a\n") == 0);
  CHECK(quota("4:memory:/\n3:cpu,cpuacct:/docker/hidden\n") == 1);
  fs::remove_all(root);
}

}  // namespace tensorloupe::test
