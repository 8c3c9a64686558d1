#include "core/base/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace tensorloupe {

Descriptor Descriptor::for_reading(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

std::int64_t Descriptor::read_at(std::int64_t offset, std::span<std::byte> destination) const {
  std::int64_t done = 0;
  while (done < std::ssize(destination)) {
    const ssize_t copied = pread(number_, &destination[done], destination.size() - done, offset + done);
    if (copied == 0) break;
    if (copied < 0 && errno != EINTR) return -1;
    if (copied > 0) done += copied;
  }
  return done;
}

bool Descriptor::close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0 || errno == EINTR; }

}  // namespace tensorloupe
