#pragma once

#include <filesystem>

#include "core/base/descriptor.h"
#include "core/io/bytes.h"

namespace tensorloupe {

using Path = std::filesystem::path;

// A path as a user typed it: "~" and "~user" are expanded.
Path expanded_path(std::string_view typed);

// The same, for use later, when the debugger's working folder may have changed.
Path absolute_path(std::string_view typed);

// Absolute, and with its symbolic links followed as far as they exist.
Path real_path(const Path& path);

// An absolute path for a message: from the working folder on, if it is under that.
std::string shown_path(const Path& path);

// "cannot open a.npy: No such file or directory", with a way out that suits `number`, a value of errno.
Error file_error(std::string_view verb, const Path& path, int number);

// The bytes of a regular file, read as they are needed. They are not mapped: another program that cut the
// file short would then kill the debugger.
Bytes open_file(const Path& path);
Bytes file_bytes(Descriptor file, std::int64_t size, const Path& path);

// The file that `name` stands for beside the one with these bytes. The name comes from a file, so this throws
// if it leads out of that folder.
Path path_beside(const Bytes& file, const std::string& name);

// What a user has typed, as UTF-8. The first is for a small file.
std::string read_typed_text(const Path& path);
std::string typed_text(const Bytes& file);

}  // namespace tensorloupe
