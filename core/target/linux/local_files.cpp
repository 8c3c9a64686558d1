#include "core/target/local_files.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include <algorithm>
#include <vector>

namespace tensorloupe {

// In a container, /proc may know this process by another number than its own.
std::filesystem::path folder_of_descriptors() {
  std::error_code ignored;
  return std::filesystem::canonical("/proc/self/fd", ignored);
}

// Only through that folder can it be given a name.
Descriptor create_unnamed(const std::filesystem::path& folder, mode_t mode) {
  if (folder_of_descriptors().empty()) return {};
  return Descriptor(open(folder.empty() ? "." : folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, mode));
}

void copy_extended_attributes(const std::filesystem::path& from, const Descriptor& to) {
  constexpr std::size_t kMostBytes = 1 << 16;
  fremovexattr(to.number(), "system.posix_acl_access");
  std::string names(kMostBytes, '\0');
  names.resize(std::max<ssize_t>(listxattr(from.c_str(), names.data(), names.size()), 0));
  std::vector<char> value(kMostBytes);
  for (std::size_t at = 0; at < names.size();) {
    const std::string name = &names[at];
    at += name.size() + 1;
    if (name.starts_with("security.") && name != "security.selinux") continue;
    const ssize_t size = getxattr(from.c_str(), name.c_str(), value.data(), value.size());
    if (size >= 0) fsetxattr(to.number(), name.c_str(), value.data(), size, 0);
  }
}

int reserve_room(const Descriptor& file, std::int64_t size) {
  return posix_fallocate(file.number(), 0, size);
}

}  // namespace tensorloupe
