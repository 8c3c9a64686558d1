#pragma once

#include <sys/types.h>

#include <filesystem>

#include "core/base/descriptor.h"

// What files can do on Linux, and POSIX does not promise.
namespace tensorloupe {

// A path under which this user's processes can open our descriptors, by number. Empty if there is none.
std::filesystem::path folder_of_descriptors();

// A new file without a name. It is not open where the file system has none, as on NFS.
Descriptor create_unnamed(const std::filesystem::path& folder, mode_t mode);

// Access control lists are among them. Those that vouch for the old contents stay behind.
void copy_extended_attributes(const std::filesystem::path& from, const Descriptor& to);

// Makes the file at least so long, with all its blocks. Returns 0, or the number of the error.
int reserve_room(const Descriptor& file, std::int64_t size);

}  // namespace tensorloupe
