# cmake -DOUTPUT=page_files.cpp -P embed.cmake: puts the page's files into the product.
file(GLOB files "${CMAKE_CURRENT_LIST_DIR}/page/*")
set(entries "")
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(READ "${file}" text)
  string(APPEND entries "      PageFile{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include <array>

#include \"core/viewer/page_files.h\"

std::span<const tensorloupe::viewer::PageFile> tensorloupe::viewer::page_files() {
  static constexpr std::array kFiles{
${entries}  };
  return kFiles;
}
")
