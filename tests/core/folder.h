#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tests/core/fakes.h"

namespace tensorloupe::test {

// An empty folder that goes with this object.
struct Folder {
  Folder() { std::filesystem::create_directories(path); }
  ~Folder() { std::filesystem::remove_all(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  // Returns the operand that names the file.
  std::string put(const std::string& name, const std::vector<float>& values) const {
    std::ofstream(path / name, std::ios::binary)
        .write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * 4);
    return "file:" + (path / name).string();
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("tensorloupe-" + std::to_string(getpid()));
};

}  // namespace tensorloupe::test
