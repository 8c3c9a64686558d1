#pragma once

#include <span>
#include <string>

namespace tensorloupe::viewer {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

// Those of the folder `page`. embed.cmake defines this.
std::span<const PageFile> page_files();

// All of them in one HTML file, with `data` as the JSON that page/report.js reads.
std::string standalone_page(std::string_view data);

}  // namespace tensorloupe::viewer
