#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstring>

#include "core/agent/preload/preload.h"

namespace tensorloupe::agent {
namespace {

hunt::AgentChannel* mapped_channel;
std::array<char, 64> own_path;
struct stat first_status;

// Once the hunt has ended, that path may lead to anything. No descriptor stays, as the program would see it.
long open_again(int flags) {
  struct stat status{};
  if (system_call(SYS_newfstatat, AT_FDCWD, own_path.data(), &status) != 0 ||
      status.st_ino != first_status.st_ino || status.st_dev != first_status.st_dev)
    return -1;
  return system_call(SYS_openat, AT_FDCWD, own_path.data(), flags | O_CLOEXEC);
}

}  // namespace

hunt::AgentChannel* open_channel(const char* path) {
  constexpr std::int64_t kSize = sizeof(hunt::AgentChannel);
  if (path == nullptr || std::strlen(path) >= own_path.size()) return nullptr;
  std::memcpy(own_path.data(), path, std::strlen(path));
  if (system_call(SYS_newfstatat, AT_FDCWD, path, &first_status) != 0 || !S_ISREG(first_status.st_mode) ||
      first_status.st_size < kSize)
    return nullptr;
  const long file = open_again(O_RDWR);
  void* const start = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, static_cast<int>(file), 0);
  system_call(SYS_close, file);
  if (start == MAP_FAILED) return nullptr;
  mapped_channel = static_cast<hunt::AgentChannel*>(start);
  if (mapped_channel->magic == hunt::AgentChannel::kMagic && !mapped_channel->is_off) return mapped_channel;
  munmap(start, kSize);
  return nullptr;
}

hunt::AgentChannel& channel() { return *mapped_channel; }
const char* channel_path() { return own_path.data(); }

bool can_reach_channel() {
  const long file = open_again(O_RDWR);
  return file >= 0 && system_call(SYS_close, file) == 0;
}

void append(hunt::Record kind, const char* text) {
  const std::array<iovec, 2> parts{{{&kind, 1}, {const_cast<char*>(text), std::strlen(text) + 1}}};
  const long file = open_again(O_WRONLY | O_APPEND);
  if (system_call(SYS_writev, file, parts.data(), parts.size()) != static_cast<long>(1 + parts[1].iov_len))
    channel().has_lost_process = true;
  system_call(SYS_close, file);
}

}  // namespace tensorloupe::agent
