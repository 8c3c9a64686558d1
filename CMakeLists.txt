cmake_minimum_required(VERSION 3.22)
project(tensorloupe VERSION 0.1.0 DESCRIPTION "Print, measure and compare tensors in GDB and LLDB" LANGUAGES CXX)

option(TENSORLOUPE_GDB "Build the GDB extension" ON)
option(TENSORLOUPE_LLDB "Build the LLDB plugin, if LLDB's headers are found" ON)
option(TENSORLOUPE_PORTABLE "Leave out the Linux-only calls, as on any other system" OFF)
option(TENSORLOUPE_TESTS "Build the core's unit tests" OFF)
option(TENSORLOUPE_SANITIZE "Build under ASan and UBSan, with the fuzzers; needs clang" OFF)
option(TENSORLOUPE_UNITY "Compile each folder as one unit" ON)
option(TENSORLOUPE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Compiling the same templates in every file would be most of the build's time.
set(CMAKE_UNITY_BUILD ${TENSORLOUPE_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 reports these falsely, inside std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overflow -Wno-array-bounds)
  # In a unit of several files, it takes each for a header.
  add_compile_options(-Wno-subobject-linkage)
else()
  # libstdc++ 12's stable_sort calls a function that it deprecates.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(TENSORLOUPE_WERROR)
  add_compile_options(-Werror)
endif()
if(TENSORLOUPE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow,fuzzer-no-link -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these, what uses the precompiled header is not cached, or not found again.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros,locale,include_file_mtime,include_file_ctime
      "${CCACHE}")
  add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

find_package(nlohmann_json 3.10 REQUIRED)

# All that a debugger loads lies side by side: in the build folder, and here once it is installed.
set(extension_folder lib/tensorloupe)

function(add_scripts from)
  foreach(script IN LISTS ARGN)
    configure_file("${from}/${script}" "${PROJECT_BINARY_DIR}/${script}" COPYONLY)
    cmake_path(GET script PARENT_PATH folder)
    install(FILES "${from}/${script}" DESTINATION "${extension_folder}/${folder}")
  endforeach()
endfunction()

# Neither debugger takes a comment after a command, so `tensorloupe setup` marks its line by this name.
function(add_setup_link target)
  cmake_path(GET target EXTENSION extension)
  set(link "${PROJECT_BINARY_DIR}/added-by-tensorloupe-setup${extension}")
  file(CREATE_LINK "${target}" "${link}" SYMBOLIC)
  install(FILES "${link}" DESTINATION "${extension_folder}")
endfunction()

# A library that a debugger loads exports its entry points and nothing else.
function(add_front_end name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE tensorloupe_core)
  if(APPLE)
    target_link_options(${name} PRIVATE "LINKER:-undefined,dynamic_lookup")
  else()
    target_link_options(${name} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  endif()
  install(TARGETS ${name} DESTINATION "${extension_folder}")
endfunction()

add_subdirectory(core)
if(TENSORLOUPE_GDB)
  # LLDB puts the build folder on Python's path, where a folder named gdb would pass for GDB's module.
  file(REMOVE_RECURSE "${PROJECT_BINARY_DIR}/gdb")
  add_subdirectory(gdb gdb-objects)
endif()
if(TENSORLOUPE_LLDB)
  add_subdirectory(lldb_plugin)
endif()
if(TENSORLOUPE_TESTS)
  add_subdirectory(tests/core)
endif()
if(TENSORLOUPE_SANITIZE)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/damage)
endif()

install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/tensorloupe)
install(DIRECTORY docs DESTINATION share/doc/tensorloupe)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The tensorloupe authors")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CPACK_PACKAGE_FILE_NAME "tensorloupe-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/packaging/prerm")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gdb, lldb, python3-numpy")
include(CPack)
