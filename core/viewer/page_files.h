#pragma once

#include <span>
#include <string_view>

namespace tensorloupe::viewer {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

// Those of the folder `page`. embed.cmake defines this.
std::span<const PageFile> page_files();

}  // namespace tensorloupe::viewer
