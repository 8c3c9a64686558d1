#include "core/target/local_files.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

namespace tensorloupe {

std::filesystem::path folder_of_descriptors() { return {}; }
Descriptor create_unnamed(const std::filesystem::path& /*folder*/, mode_t /*mode*/) { return {}; }
void copy_extended_attributes(const std::filesystem::path& /*from*/, const Descriptor& /*to*/) {}

int reserve_room(const Descriptor& file, std::int64_t size) {
  const std::vector<char> zeros(1 << 16);
  for (std::int64_t end = 0; (end = lseek(file.number(), 0, SEEK_END)) < size;) {
    if (end < 0 ||
        write(file.number(), zeros.data(), std::min<std::int64_t>(std::ssize(zeros), size - end)) < 0)
      return errno;
  }
  return 0;
}

}  // namespace tensorloupe
