#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>

#include "core/base/cpu.h"

namespace tensorloupe::hunt {

// False for a program whose loader would preload nothing, or that has no loader. True for a script, and for
// what cannot be run at all. It allocates nothing, since a child of vfork asks it.
inline bool takes_preload(const char* path) {
  constexpr std::uint32_t kInterpreter = 3;
  struct stat status{};
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0) return true;
  if (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
      ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()))
    return false;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const auto field = [&](auto value, std::uint64_t offset) {
    return pread(file, &value, sizeof value, static_cast<off_t>(offset)) == sizeof value ? value
                                                                                         : decltype(value){};
  };
  bool takes = field(std::uint32_t{}, 0) != 0x464c457f;
  if (!takes && field(std::uint8_t{}, 4) == 2 &&
      field(std::uint16_t{}, 18) == static_cast<std::uint16_t>(kOwnCpu)) {
    const std::uint64_t headers = field(std::uint64_t{}, 32);
    const std::uint64_t size = field(std::uint16_t{}, 54);
    for (std::uint64_t i = 0, count = field(std::uint16_t{}, 56); i < count && !takes; ++i)
      takes = field(std::uint32_t{}, headers + (i * size)) == kInterpreter;
  }
  if (file >= 0) close(file);
  return takes;
}

}  // namespace tensorloupe::hunt
